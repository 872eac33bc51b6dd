"""Linear models over hashed n-grams. Scoring needs only NumPy."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from coco.errors import UsageError
from coco.methods.classifiers import LOG_ODDS_PER_MARGIN
from coco.reading.protocol import EXACT, Contributions, Method, Outputs, Placement
from coco.reading.texts import log_softmax, margin_weights
from coco.store.folder import WEIGHTS, ModelFolder
from coco.text import ngrams
from coco.text.sentences import split_sentences
from coco.text.windows import Tokens, Window

if TYPE_CHECKING:
    from coco.training.assignment import Assignment

# There are 2**BITS buckets. Naming takes a column for each generator, and does with fewer.
BITS, NAMING_BITS = 21, 19
PASSAGE_TOKENS = 100
# Weights are stored as bytes, on a scale that is fine near zero, where nearly all of them lie.
LEVELS = 127


class Features(NamedTuple):
    tokenise: Callable[[str], Tokens]
    of_ids: Callable[[NDArray[Any]], list[ngrams.Kind]]
    window_tokens: int = 400
    crop_tokens: tuple[int, int] = (40, 120)  # the range of the short crops in training


FEATURES = {
    "ngrams": Features(ngrams.tokenise, ngrams.words_and_forms),
    "word-svm": Features(ngrams.tokenise, partial(ngrams.runs, shortest=1, longest=3)),
    "char-svm": Features(ngrams.characters, partial(ngrams.runs, shortest=3, longest=5), 2000, (200, 600)),
}


class NgramScorer:
    """With `detect_first`, column 0 is machine against human, and the others choose among the generators."""

    graph = None
    explains = EXACT

    def __init__(self, features: Features, tensors: dict[str, NDArray[Any]], saved: dict[str, Any]) -> None:
        self.tokenise, self._features, self._tensors = features.tokenise, features.of_ids, tensors
        self.window_tokens, self._detect_first = saved["window_tokens"], saved["detect_first"]
        # [buckets, columns]. The columns that name generators may have a table of their own, with fewer buckets.
        tables = [tensors[name] for name in ("levels", "naming_levels") if name in tensors]
        self._bits = len(tables[0]).bit_length() - 1
        self._tables = [
            (each * np.abs(each).astype(np.int16), self._bits + 1 - len(each).bit_length()) for each in tables
        ]
        self._ones = np.ones(8 * self.window_tokens + 300, np.float32)  # as many as a window can have features

    def logits(self, windows: Iterable[Window]) -> Outputs:
        logits = self._columns(windows)
        vectors = logits - logits.mean(axis=1, keepdims=True)
        if self._detect_first:
            logits = np.column_stack([np.zeros(len(logits)), logits[:, :1] + log_softmax(logits[:, 1:])])
        return Outputs(logits, vectors)

    def _columns(self, windows: Iterable[Window]) -> NDArray[np.float64]:
        sums = []
        for window in windows:
            found = ngrams.buckets(self._features(window.ids), self._bits)
            ones = self._ones[: len(found)]
            sums.append(np.concatenate([ones @ rows for rows in self._weights(found)]) / len(found) ** 0.5)
        return np.array(sums, np.float64) * self._tensors["steps"] + self._tensors["bias"]

    def _weights(self, found: NDArray[np.uint32]) -> list[NDArray[Any]]:
        return [table.take(found >> shift if shift else found, axis=0) for table, shift in self._tables]

    def token_logits(self, window: Window) -> NDArray[Any]:
        """What the margin would be if a short passage were all of such tokens. Margins grow as a length's root."""
        against_human = np.eye(len(self._tensors["bias"]))[0] if self._detect_first else self._margin_slopes(window)
        parts = self._parts(window, against_human) * (len(window) * PASSAGE_TOKENS) ** 0.5
        return parts + against_human @ self._tensors["bias"]

    def _margin_slopes(self, window: Window) -> NDArray[Any]:
        return margin_weights(self._columns([window]), 0)[0]

    def _parts(self, window: Window, slopes: NDArray[Any]) -> NDArray[Any]:
        """Each token's part in `slopes @ columns`."""
        kinds = self._features(window.ids)
        found = ngrams.buckets(kinds, self._bits)
        values = np.hstack(self._weights(found)) @ (slopes * self._tensors["steps"]) / len(found) ** 0.5
        return ngrams.shared_out(kinds, self._bits, values, len(window))

    def explain(self, windows: Sequence[Window], weights: NDArray[Any], steps: int) -> list[Contributions]:
        if self._detect_first:  # the slopes of the logits in the columns
            machine = weights[:, 1:].sum(axis=1, keepdims=True)
            chances = np.exp(log_softmax(self._columns(windows)[:, 1:]))
            weights = np.column_stack([machine, weights[:, 1:] - machine * chances])
        return [Contributions(self._parts(window, own)) for window, own in zip(windows, weights, strict=True)]


def load(folder: ModelFolder, placement: Placement) -> Method:
    if folder.saved["features"] > ngrams.VERSION:
        raise UsageError(f"{folder.path} was made by a later version of coco. Upgrade coco-detect.")
    tensors = load_file(folder.path / WEIGHTS)
    columns = sum(each.shape[1] for name, each in tensors.items() if name.endswith("levels"))
    if {columns, len(tensors["steps"]), len(tensors["bias"])} != {len(folder.classes)}:
        raise ValueError("its weights do not fit its classes")
    return NgramScorer(FEATURES[folder.method], tensors, folder.saved)


def fit(assignment: "Assignment", draft: Path) -> dict[str, Any]:
    from tqdm import tqdm

    from coco.training.linear import coarser, separate

    settings, count, kind = assignment.settings, len(assignment.corpus.classes), FEATURES[assignment.settings.method]
    window_tokens, detect_first = settings.max_tokens or kind.window_tokens, settings.detect_first or count == 2
    features, labels, weights = _training_rows(kind, assignment, window_tokens)
    if detect_first:
        machine, named = labels > 0, coarser(features[labels > 0], NAMING_BITS if count > 2 else 0)
        problems = [(features, machine, weights)]
        problems += [(named, labels[machine] == label, weights[machine]) for label in range(1, count)]
    else:
        named = coarser(features, BITS - 1)
        problems = [(named, labels == label, weights) for label in range(count)]
    fitting = tqdm(problems, desc="fitting", disable=not assignment.progress, leave=False)
    slopes, bias = zip(*(separate(rows, positive, own, settings.seed) for rows, positive, own in fitting), strict=True)
    steps = np.array([max(np.abs(each).max(), 1e-12) / LEVELS**2 for each in slopes])
    levels = [
        (np.sign(each) * np.sqrt(np.abs(each) / step).round()).astype(np.int8)
        for each, step in zip(slopes, steps, strict=True)
    ]
    tables = {"levels": levels[:1], "naming_levels": levels[1:]} if detect_first else {"levels": levels}
    scales = {"steps": LOG_ODDS_PER_MARGIN * steps, "bias": LOG_ODDS_PER_MARGIN * np.array(bias)}
    save_file({name: np.column_stack(columns) for name, columns in tables.items()} | scales, draft / WEIGHTS)
    return {"features": ngrams.VERSION, "window_tokens": window_tokens, "detect_first": detect_first}


def _training_rows(kind: Features, assignment: "Assignment", window_tokens: int) -> tuple[Any, Any, Any]:
    """A sparse row for each window of each text, and for one short crop of it; and each row's class and weight."""
    from tqdm import tqdm

    from coco.training.augmenting import augmented
    from coco.training.linear import feature_matrix
    from coco.training.weights import text_weights

    corpus, settings = assignment.corpus, assignment.settings
    random = np.random.default_rng(settings.seed)
    rows, owners = [], []
    for index, example in enumerate(tqdm(corpus.train, desc="reading", disable=not assignment.progress, leave=False)):
        text = (augmented(example.text, random) if random.random() < settings.augment else example.text).text
        whole = Window.whole(text, kind.tokenise(text), split_sentences(text))
        windows, crops = whole.split(window_tokens), whole.split(int(random.integers(*kind.crop_tokens)))
        if len(crops) > len(windows):
            windows.append(crops[random.integers(len(crops))])
        rows += [ngrams.buckets(kind.of_ids(window.ids), BITS) for window in windows]
        owners += [index] * len(windows)
    weights = (text_weights(corpus, settings, assignment.workshop) / np.bincount(owners))[owners]
    return feature_matrix(rows, BITS), corpus.labels(corpus.train)[owners], weights
