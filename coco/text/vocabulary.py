"""A text as numbered words or part-of-speech tags, and pretrained vectors for the words."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Self

import numpy as np

from coco.errors import UsageError
from coco.stream.compression import decompressed
from coco.text import ngrams
from coco.text.sentences import passages, split_sentences
from coco.text.windows import Tokens

PADDING, UNKNOWN_WORD, FIRST_WORD = range(3)

Cut = list[tuple[str, int, int]]  # each word or tag, with its offsets
Cutter = Callable[[str], Cut]


def cut_words(text: str) -> Cut:
    _, starts, ends = ngrams.tokenise(text)
    return [(text[start:end].lower(), start, end) for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]


class Tagger:
    def __init__(self, name: str) -> None:
        import spacy

        try:
            self._pipeline = spacy.load(name, exclude=["parser", "ner", "lemmatizer", "senter"])
        except (OSError, ValueError, ImportError, AttributeError) as error:
            raise UsageError(
                f"--tagger {name}: spaCy cannot load such a pipeline. Install it (python -m spacy download {name}), "
                f"or give a pipeline's folder. spaCy said: {error}"
            ) from error
        self._name = name
        if not any(tag for tag, _, _ in self("The dog barks.")):
            raise UsageError(f"--tagger {name}: this spaCy pipeline gives no tags. Choose one with a tagger.")

    def __call__(self, text: str) -> Cut:
        cut = []
        for start, end in passages(split_sentences(text)):
            with self._pipeline.memory_zone():  # or spaCy keeps every word that it has seen
                tokens = (token for token in self._pipeline(text[start:end]) if not token.is_space)
                cut += [(each.tag_ or each.pos_, start + each.idx, start + each.idx + len(each)) for each in tokens]
        return cut

    def carry(self, folder: Path, place: str) -> str:
        """A pipeline from a folder is copied into the model's, since its path means nothing elsewhere."""
        if not Path(self._name).is_dir():
            return self._name
        self._pipeline.to_disk(folder / place)
        return place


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


def read_vectors(path: Path, vocabulary: Vocabulary) -> dict[int, list[float]]:
    """The vocabulary's vectors, by number, from a GloVe file: on each line a word and its values."""
    vectors: dict[int, list[float]] = {}
    width = 0
    with path.open("rb") as file:
        for number, line in enumerate(decompressed(file), 1):
            try:
                word, *values = line.decode("utf-8-sig").split() or [""]
                # word2vec's text files open with a count and a width.
                if not values or (number == 1 and len(values) == 1):
                    continue
                width = width or len(values)
                # The largest GloVe has a few entries with spaces in them, and capitals, commonest first.
                if len(values) > width or (place := vocabulary.numbers.get(word.lower())) is None or place in vectors:
                    continue
                vectors[place] = [float(value) for value in values]
                if len(values) < width or not all(map(math.isfinite, vectors[place])):
                    raise ValueError(f"expected a word and {width} finite numbers")
            except ValueError as error:
                raise UsageError(f"{path}:{number}: this is no line of a GloVe file in UTF-8: {error}.") from error
    if not any(map(any, vectors.values())):
        raise UsageError(f"{path} has a vector for no word of the training texts. Give a GloVe text file, unzipped.")
    return vectors
