"""Text to text: Marian and T5, and which published model serves which pair of languages."""
