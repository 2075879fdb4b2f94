"""Greedy and beam search for CTC heads."""
