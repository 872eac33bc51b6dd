"""Prompts and language-model back ends."""
