"""A room's events as viewers get them, whether from the daemon or from a relay."""
