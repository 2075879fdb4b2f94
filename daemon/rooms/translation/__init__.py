"""Captions in the readers' languages: the models, a room's live lecture, and stored ones."""
