"""Search for a decoder that writes token after token while it attends to the audio, as Whisper's does."""
