"""Metrics, splits and estimated shares."""
