"""The HTML page of coco-explain."""
