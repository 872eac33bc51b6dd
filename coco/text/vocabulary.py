"""A text as numbered words or part-of-speech tags."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

import numpy as np

from coco.errors import UsageError
from coco.text import ngrams
from coco.text.annotating import Annotator, Labelled
from coco.text.sentences import split_sentences
from coco.text.windows import Tokens

PADDING, UNKNOWN_WORD, FIRST_WORD = range(3)

Cut = list[Labelled]
Cutter = Callable[[str], Cut]


def cut_words(text: str) -> Cut:
    _, starts, ends = ngrams.tokenise(text)
    return [(text[start:end].lower(), start, end) for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]


class Tagger:
    def __init__(self, name: str) -> None:
        unused = ["parser", "ner", "lemmatizer", "senter"]
        self._annotate = Annotator("--tagger", name, "give a pipeline's folder", unused)
        if not any(tag for tag, _, _ in self("The dog barks.")):
            raise UsageError(f"--tagger {name}: this spaCy pipeline gives no tags. Choose one with a tagger.")

    def __call__(self, text: str) -> Cut:
        def tags(document: Any) -> Cut:
            return [(each.tag_ or each.pos_, each.idx, each.idx + len(each)) for each in document if not each.is_space]

        return self._annotate(text, split_sentences(text), tags)


class Vocabulary:
    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self.numbers = {word: number for number, word in enumerate(words, FIRST_WORD)}

    @classmethod
    def commonest(cls, cuts: Iterable[Cut], size: int) -> Self:
        """A word seen once stays unknown, so that the vector for unknown words is trained too."""
        counts = Counter(word for cut in cuts for word, _, _ in cut)
        return cls([word for word, count in counts.most_common(size) if count > 1])

    def __len__(self) -> int:
        return FIRST_WORD + len(self.words)

    def tokens(self, cut: Cut) -> Tokens:
        rows = [(self.numbers.get(word, UNKNOWN_WORD), start, end) for word, start, end in cut]
        return Tokens(*np.array(rows, np.int32).reshape(-1, 3).T)
