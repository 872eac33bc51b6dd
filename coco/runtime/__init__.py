"""Scoring with an encoder on a CPU, through ONNX Runtime and NumPy. Nothing here imports torch or transformers."""
