"""Where captions go besides the room's own viewers: an MQTT broker, and meetings."""
