"""coco-bench: methods trained and tested side by side on one corpus."""
