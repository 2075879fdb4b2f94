"""The data folder: transcripts, access codes and the operator's token."""
