"""Labelled data, sampling, the Accelerate loop and checkpoints."""
