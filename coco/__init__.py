"""Tell machine-generated text from human writing, and name the generator."""

__version__ = "0.1.0"
