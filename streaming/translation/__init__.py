"""Translates sentences: which model, what must stay as it is, and what to do when the model goes astray."""
