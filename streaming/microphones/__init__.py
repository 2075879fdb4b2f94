"""Who is speaking, by the microphone that they speak into."""
