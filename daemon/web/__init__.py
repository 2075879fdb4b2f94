"""The server that viewers meet. It knows rooms only as feeds, so it needs no model and no store."""
