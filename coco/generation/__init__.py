"""Prompts and language-model back ends."""

PROMPT_KINDS = ("title", "keywords", "summary", "outline", "continue")
