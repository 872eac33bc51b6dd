"""Normalising with the way back to offsets, sentences, windows and perturbations."""
