"""Ways to read captions: a Python client, a terminal viewer and the web pages."""

from captiond.clients.subscription import subscribe

__all__ = ["subscribe"]
