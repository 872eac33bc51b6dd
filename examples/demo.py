"""Print a few texts to judge: some that a language model wrote, and some from Python's reference manual."""

import json
from pathlib import Path
from pydoc_data.topics import topics

for topic in ("objects", "exceptions", "naming"):
    print(json.dumps({"id": f"Python's authors: {topic}", "text": topics[topic]}))
print(Path(__file__).with_name("machine.jsonl").read_text(encoding="utf-8"), end="")
