"""The links that `serve` prints. They carry secrets, so they never go to a log."""

import io
import logging
import os
import sys
from contextlib import suppress
from urllib.parse import urlsplit

from captiond.daemon.addresses import is_loopback
from captiond.daemon.logs import goes_to_journal
from captiond.daemon.storage.data_folder import DataFolder, write_atomically
from captiond.daemon.web.site import Site

log = logging.getLogger("captiond")

_MOST_QR_CODES = 4


def announce(site: Site, folder: DataFolder) -> None:
    """Show students' links on standard output, and the operator's only on a terminal."""
    settings, terminal = site.settings, bool(sys.stdout and sys.stdout.isatty())
    shared = not is_loopback(urlsplit(site.base_url).hostname or "")
    wanted = not is_loopback(settings.host) or bool(settings.public_url)
    log.info("Captions: %s", site.base_url)
    if wanted and not shared:
        log.warning("This computer is on no network yet. The console will show the link once it is.")
    if not terminal and _output_is_a_service_log():
        return
    lines = []
    for feed in site.feeds.values():
        if wanted or settings.require_code:
            lines += [f"Students in {feed.room}: {site.link(feed)}", f"Projector: {site.link(feed, 'join')}"]
        if terminal:
            lines += [f"Console (keep it secret): {_console(site)}?room={feed.room}#token={folder.token}"]
        if wanted and len(site.feeds) <= _MOST_QR_CODES:
            lines += [_qr_code(site.link(feed))]
    with suppress(OSError, UnicodeError):
        for line in lines:
            print(line, flush=True)


def save_console_link(site: Site, folder: DataFolder) -> None:
    """Put the link where the operator of a service can find it. This blocks."""
    file = folder.path / "console-link"
    # The public address may be a relay's, which has no console.
    links = dict.fromkeys([_console(site), f"{site.local_url}console"])
    try:
        write_atomically(file, "".join(f"{link}#token={folder.token}\n" for link in links).encode())
        where = f"its link, with the token, is in {file}"
    except OSError:
        where = f"it asks for the token in {folder.token_file}"
    if not (sys.stdout and sys.stdout.isatty()):
        log.info("Console: %s; %s", _console(site), where)


def _console(site: Site) -> str:
    """With a certificate or a proxy, only the public name is sure to work."""
    return f"{site.base_url if site.settings.public_url else site.local_url}console"


def _qr_code(link: str) -> str:
    import segno

    drawing = io.StringIO()
    segno.make_qr(link).terminal(drawing, compact=True, border=2)
    return drawing.getvalue()


def _output_is_a_service_log() -> bool:
    by_launchd = "captiond" in os.environ.get("XPC_SERVICE_NAME", "")
    return by_launchd or "NOTIFY_SOCKET" in os.environ or goes_to_journal(1)
