"""Print passages by people, to try the tutorial on: the prose of the reference manual that comes with Python."""

import json
from pydoc_data.topics import topics

FEWEST_WORDS = 100

# Some topics repeat others, and code and tables are indented.
paragraphs = dict.fromkeys(
    " ".join(paragraph.split())
    for topic in topics.values()
    for paragraph in topic.split("\n\n")
    if paragraph[:1].isupper() and paragraph.endswith(".")
)
words: list[str] = []
for paragraph in paragraphs:
    words += paragraph.split()
    if len(words) >= FEWEST_WORDS:
        print(json.dumps({"text": " ".join(words), "label": "human"}))
        words = []
