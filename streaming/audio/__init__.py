"""Sound before recognition: reading files, resampling, channels and voice activity."""
