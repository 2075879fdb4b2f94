"""Greedy and beam search for RNNT and TDT heads."""
