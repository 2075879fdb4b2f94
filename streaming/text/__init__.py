"""Text after recognition: tokens to words, sentences and captions."""
