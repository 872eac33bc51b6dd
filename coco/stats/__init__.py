"""Graph geometry, style, summaries and plots."""
