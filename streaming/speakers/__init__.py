"""Who is speaking: by the microphone, or by the voice."""
