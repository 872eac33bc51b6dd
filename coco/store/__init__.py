"""What is kept on disk: model folders, pretrained models, and the cache."""
