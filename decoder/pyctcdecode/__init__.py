"""pyctcdecode's interface and scoring, over the same kernel as live captions."""
