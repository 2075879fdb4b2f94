"""`captiond serve`: the daemon."""

from functools import partial

from captiond._cli._flags import RecognitionFlags, SettingsFlags, layers


def serve(*, settings: SettingsFlags = None, recognition: RecognitionFlags = None) -> None:
    """Caption a microphone, a file or a pipe, and serve the captions until stopped."""
    from captiond.daemon._daemon import Daemon
    from captiond.daemon._links import announce
    from captiond.daemon._logs import start_logging
    from captiond.daemon._process import leave, run_until_signalled
    from captiond.daemon._settings import load_settings

    start_logging()
    daemon = Daemon(partial(load_settings, *layers(settings, recognition)))
    run_until_signalled(daemon.run(opened=partial(announce, daemon.site, daemon.folder)))
    leave()
