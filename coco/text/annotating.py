"""Running a spaCy pipeline over a text of any length."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from coco.errors import UsageError
from coco.text.sentences import passages

Labelled = tuple[str, int, int]  # a word, tag or kind of name, with its offsets


class Annotator:
    def __init__(self, option: str, name: str, alternatives: str, exclude: Sequence[str] = ()) -> None:
        """`option` is the flag that gave the `name`, and `alternatives` what else it takes."""
        import spacy

        try:
            self.pipeline = spacy.load(name, exclude=exclude)
        except (OSError, ValueError, ImportError, AttributeError) as error:
            raise UsageError(
                f"{option} {name}: spaCy cannot load such a pipeline. Install it (python -m spacy download {name}), "
                f"or {alternatives}. spaCy said: {error}"
            ) from error

    def __call__(
        self, text: str, sentences: list[tuple[int, int]], pick: Callable[[Any], Iterable[Labelled]]
    ) -> list[Labelled]:
        """What `pick` finds in each passage's spaCy document, with offsets into the whole text."""
        found = []
        for start, end in passages(sentences):
            with self.pipeline.memory_zone():  # or spaCy keeps every word that it has seen
                picked = pick(self.pipeline(text[start:end]))
                found += [(label, start + first, start + last) for label, first, last in picked]
        return found
