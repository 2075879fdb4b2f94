"""What a search knows besides the sound: a language model and a glossary."""
