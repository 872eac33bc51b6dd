"""Programs for whoever works on coco. They are not installed."""
