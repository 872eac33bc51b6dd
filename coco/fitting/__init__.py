"""All that makes a model folder: training, scaling and calibrating."""
