"""The commands: each module holds options, one library call and output."""
