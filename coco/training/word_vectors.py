"""Pretrained vectors for a word network to start from."""

import math
from pathlib import Path

from coco.errors import UsageError
from coco.stream.compression import decompressed
from coco.stream.readers.lines import split_lines
from coco.stream.source import MAX_LINE_BYTES
from coco.text.vocabulary import Vocabulary


def read_vectors(path: Path, vocabulary: Vocabulary) -> dict[int, list[float]]:
    """The vocabulary's vectors, by number, from a GloVe file: on each line a word and its values."""
    vectors: dict[int, list[float]] = {}
    width = 0
    with path.open("rb") as file:
        for number, line in enumerate(split_lines(decompressed(iter(file.read1, b""), path), MAX_LINE_BYTES), 1):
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
        raise UsageError(f"{path} has a vector for no word of the training texts. Give a GloVe text file (not a .zip).")
    return vectors
