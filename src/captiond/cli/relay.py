"""`captiond relay`: serving other computers' rooms."""

from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter


def relay(
    *,
    mqtt: str | None = None,
    host: str | None = None,
    port: int | None = None,
    follow: list[str] | None = None,
    # It has a variable of its own, since CAPTIOND_DATA_DIR is the folder of a daemon on the same computer.
    data_dir: Annotated[Path | None, Parameter(env_var="CAPTIOND_RELAY_DATA_DIR", allow_config=False)] = None,
    config: Path | None = None,
    require_code: bool | None = None,
    public_url: str | None = None,
    tls_cert: Path | None = None,
    tls_key: Path | None = None,
    mqtt_username: str | None = None,
    mqtt_password: str | None = None,
    mqtt_ca: Path | None = None,
) -> None:
    """Serve the captions of the rooms that publish to an MQTT broker. It needs no model.

    Args:
        mqtt: The broker, as mqtt://HOST:PORT, or mqtts:// for TLS.
        host: The address to listen on; 127.0.0.1 by default.
        port: The port to listen on; 8765 by default.
        follow: Serve only this room; may be repeated. By default, all of them.
        data_dir: Keep copies of the courses' lectures in this folder, and serve the courses' pages.
        config: A TOML settings file. Flags and CAPTIOND_* variables override it.
        require_code: Ask for a room's access code even on this computer.
        public_url: The address that readers use, if it is a proxy's or a certificate's.
        tls_cert: Serve HTTPS with this PEM certificate chain.
        tls_key: The certificate's private key, if it is in a file of its own.
        mqtt_username: The name to log in to the broker with.
        mqtt_password: Its password. Other users can see a flag, so prefer the variable.
        mqtt_ca: Trust this PEM certificate authority for mqtts://, instead of the system's.
    """
    flags = {key: value for key, value in locals().items() if key != "config"}

    from captiond.daemon.logs import start_logging
    from captiond.daemon.process import exit_now, run_until_signalled
    from captiond.daemon.relay.relay import Relay
    from captiond.daemon.settings.relay import load_relay_settings

    start_logging()
    run_until_signalled(Relay(partial(load_relay_settings, config, flags)).run())
    exit_now()
