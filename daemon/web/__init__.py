"""The web server of the daemon and of the relay. routes.py lists what it answers, and who may ask."""
