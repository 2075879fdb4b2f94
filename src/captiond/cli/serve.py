"""`captiond serve`: the daemon."""

from functools import partial

from captiond.cli.flags import RecognitionFlags, SettingsFlags, layers


def serve(*, settings: SettingsFlags = None, recognition: RecognitionFlags = None) -> None:
    """Caption a microphone, a file or a pipe, and serve the captions until stopped."""
    from captiond.daemon.daemon import Daemon
    from captiond.daemon.logs import start_logging
    from captiond.daemon.process import exit_now, run_until_signalled
    from captiond.daemon.settings.serve import load_settings
    from captiond.daemon.web.links import announce, save_console_link

    start_logging()
    daemon = Daemon(partial(load_settings, *layers(settings, recognition)))
    save_console_link(daemon.site, daemon.folder)
    run_until_signalled(daemon.run(opened=partial(announce, daemon.site, daemon.folder)))
    exit_now()
