"""Records in and out: formats, errors, shards and resume."""
