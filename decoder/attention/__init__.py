"""Search for a decoder that writes token after token while it attends to audio, or to another text."""
