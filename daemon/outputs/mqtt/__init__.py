"""A room's events on an MQTT broker, and the connection that relays share."""
