"""The second pass in a daemon: one model in a process of its own, and a corrector for each room."""
