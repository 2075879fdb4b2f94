"""What the daemon and the relay are told to do, and how that is checked."""
