"""The model folder, runtimes, calibration and verdicts."""
