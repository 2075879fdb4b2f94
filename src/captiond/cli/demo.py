"""`captiond demo`: captions with no microphone."""

from captiond.cli.flags import RecognitionFlags, given


def demo(*, port: int | None = None, recognition: RecognitionFlags = None) -> None:
    """Caption a short bundled lecture, here and in the browser. It needs no microphone and keeps nothing.

    Args:
        port: The page's port. By default 8765, or any free one if that is taken.
    """
    from captiond.cli.demo_player import play
    from captiond.daemon.process import exit_now, run_until_signalled

    run_until_signalled(play(port, given(recognition)))
    exit_now()
