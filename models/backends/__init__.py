"""The two ways to run a network that is written once: MLX, and ONNX Runtime."""
