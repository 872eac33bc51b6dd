"""A reader for each input format. A reader yields items, and raises RecordError if it cannot go on with its file."""
