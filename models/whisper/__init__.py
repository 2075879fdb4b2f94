"""Whisper: an encoder of whole windows, and a decoder that attends to it."""
