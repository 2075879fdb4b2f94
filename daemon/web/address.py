"""The address by which readers reach this server."""

import socket

from captiond.daemon.settings.site import SiteSettings

EVERYWHERE = ("0.0.0.0", "::")
# Containers, virtual machines and tunnels: networks that a phone in the room is not on.
_VIRTUAL = ("br-", "bridge", "docker", "podman", "tailscale", "tun", "utun", "veth", "virbr", "vmnet", "wg")


def base_url(settings: SiteSettings, host: str, port: int) -> str:
    """Return the start of every link, ending in a slash, for a server that listens on `host` and `port`."""
    if settings.public_url:
        return settings.public_url.rstrip("/") + "/"
    return direct_url(settings, _lan_address() if host in EVERYWHERE else host, port)


def direct_url(settings: SiteSettings, host: str, port: int) -> str:
    scheme = "https" if settings.tls_cert else "http"
    return f"{scheme}://[{host}]:{port}/" if ":" in host else f"{scheme}://{host}:{port}/"


def _lan_address() -> str:
    import psutil

    up = {name for name, stats in psutil.net_if_stats().items() if stats.isup}
    found = [
        (name.startswith(_VIRTUAL), entry.address.startswith("169.254."), name, entry.address)
        for name, entries in psutil.net_if_addrs().items()
        for entry in entries
        if name in up and entry.family == socket.AF_INET and not entry.address.startswith("127.")
    ]
    return str(min(found)[-1]) if found else "127.0.0.1"
