"""Translates a traced MLX function to ONNX, and runs it."""
