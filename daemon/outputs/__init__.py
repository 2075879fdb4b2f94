"""Where captions go besides the room's own viewers: mqtt.py, zoom.py, teams.py and youtube.py."""
