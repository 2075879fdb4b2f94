"""A relay: rooms followed through the broker, and served to viewers. It loads no model and stores nothing."""
