"""Who is speaking, by the sound of their voice."""
