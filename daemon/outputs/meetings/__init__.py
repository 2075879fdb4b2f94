"""Captions posted into Zoom, Teams and YouTube."""
