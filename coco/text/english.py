"""A quick sign that a text is English: how many of its words are the commonest ones."""

from .sentences import word_set

# Frequent in English prose, and not in code or other languages. Normalising depends on them, so they are fixed.
COMMON_WORDS = word_set(
    "the of and to that it with for was are be this have has had not they you he she we his her their from by at or "
    "but which would will can there were been what when who my your our its is about because more than these"
)


def count_common(text: str) -> int:
    return sum(map(COMMON_WORDS.__contains__, text.lower().split()))
