"""Ways to tell classes of text apart, behind one protocol."""
