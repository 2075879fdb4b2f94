"""Running under systemd or launchd."""
