"""What else can be heard: music and applause."""
