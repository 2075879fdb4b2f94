"""Whisper, live and from files: a window of audio is read again as it grows."""
