"""Linear models over hashed n-grams. Scoring needs only NumPy."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from coco.errors import UsageError
from coco.methods.classifiers import LOG_ODDS_PER_MARGIN
from coco.methods.protocol import EXACT, Contributions, Outputs, Runtime, Task
from coco.scoring.folder import WEIGHTS
from coco.scoring.reading import Preparer, log_softmax
from coco.text import ngrams
from coco.text.windows import Tokens, Window

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

BITS = 20
# Weights are stored as bytes, on a scale that is fine near zero, where nearly all of them lie.
LEVELS = 127


class Ngrams:
    """With `detect_first`, column 0 is machine against human, and the others choose among the generators."""

    graph = None
    explains = EXACT
    window_tokens = 400
    crop_tokens = (40, 120)  # the range of the short crops in training

    def __init__(self, tensors: dict[str, NDArray[Any]], window_tokens: int, detect_first: bool) -> None:
        self._tensors, self.window_tokens, self._detect_first = tensors, window_tokens, detect_first
        levels = tensors["levels"]  # [buckets, classes]
        self._bits = len(levels).bit_length() - 1
        self._weights = levels * np.abs(levels).astype(np.int16)
        self._ones = np.ones(8 * window_tokens + 300, np.float32)  # as many as a window can have features

    @staticmethod
    def tokenise(text: str) -> Tokens:
        return ngrams.tokenise(text)

    @staticmethod
    def features(window: Window) -> list[ngrams.Kind]:
        return ngrams.words_and_forms(window.ids)

    def logits(self, windows: Iterable[Window]) -> Outputs:
        logits = self._columns(windows)
        vectors = logits - logits.mean(axis=1, keepdims=True)
        if self._detect_first:
            logits = np.column_stack([np.zeros(len(logits)), logits[:, :1] + log_softmax(logits[:, 1:])])
        return Outputs(logits, vectors)

    def _columns(self, windows: Iterable[Window]) -> NDArray[np.float64]:
        sums = []
        for window in windows:
            found = ngrams.buckets(self.features(window), self._bits)
            sums.append(self._ones[: len(found)] @ self._weights.take(found, axis=0) / len(found) ** 0.5)
        return np.array(sums, np.float64) * self._tensors["steps"] + self._tensors["bias"]

    def explain(self, windows: Sequence[Window], weights: NDArray[Any], steps: int) -> list[Contributions]:
        if self._detect_first:  # the slopes of the logits in the columns
            machine = weights[:, 1:].sum(axis=1, keepdims=True)
            chances = np.exp(log_softmax(self._columns(windows)[:, 1:]))
            weights = np.column_stack([machine, weights[:, 1:] - machine * chances])
        explained = []
        for window, own in zip(windows, weights * self._tensors["steps"], strict=True):
            kinds = self.features(window)
            found = ngrams.buckets(kinds, self._bits)
            values = self._weights[found] @ own / len(found) ** 0.5
            explained.append(Contributions(ngrams.shared_out(kinds, self._bits, values, len(window))))
        return explained

    def save(self, folder: Path) -> dict[str, Any]:
        save_file(self._tensors, folder / WEIGHTS)
        return {"features": ngrams.VERSION, "window_tokens": self.window_tokens, "detect_first": self._detect_first}

    @classmethod
    def load(cls, folder: Path, saved: dict[str, Any], classes: Sequence[str], runtime: Runtime) -> Self:
        if saved["features"] > ngrams.VERSION:
            raise UsageError(f"{folder} was made by a later version of coco. Upgrade coco-detect.")
        tensors = load_file(folder / WEIGHTS)
        if {tensors["levels"].shape[1], len(tensors["steps"]), len(tensors["bias"])} != {len(classes)}:
            raise ValueError("its weights do not fit its classes")
        return cls(tensors, saved["window_tokens"], saved["detect_first"])

    @classmethod
    def fit(cls, task: Task) -> Self:
        from tqdm import tqdm

        from coco.training.linear import separate

        count, window_tokens = len(task.corpus.classes), task.settings.max_tokens or cls.window_tokens
        detect_first = task.settings.detect_first or count == 2
        features, labels, weights = _training_rows(cls, task, window_tokens)
        everything, machine = np.ones(len(labels), bool), labels > 0
        problems = [(labels == label, everything) for label in range(count)]
        if detect_first:
            problems = [(machine, everything), *((positive, machine) for positive, _ in problems[1:])]
        columns = [
            separate(features[rows], positive[rows], weights[rows], task.settings.seed)
            for positive, rows in tqdm(problems, desc="fitting", disable=not task.progress, leave=False)
        ]
        slopes, bias = (LOG_ODDS_PER_MARGIN * np.array(part).T for part in zip(*columns, strict=True))
        steps = np.abs(slopes).max(axis=0).clip(1e-12) / LEVELS**2
        levels = np.ascontiguousarray(np.sign(slopes) * np.sqrt(np.abs(slopes) / steps).round(), np.int8)
        return cls({"levels": levels, "steps": steps, "bias": bias}, window_tokens, detect_first)


class WordSvm(Ngrams):
    @staticmethod
    def features(window: Window) -> list[ngrams.Kind]:
        return ngrams.runs(window.ids, 1, 3)


class CharSvm(Ngrams):
    window_tokens, crop_tokens = 2000, (200, 600)

    @staticmethod
    def tokenise(text: str) -> Tokens:
        return ngrams.characters(text)

    @staticmethod
    def features(window: Window) -> list[ngrams.Kind]:
        return ngrams.runs(window.ids, 3, 5)


def _training_rows(
    method: type[Ngrams], task: Task, window_tokens: int
) -> tuple["csr_matrix", NDArray[Any], NDArray[Any]]:
    """A row for each window of each text, and for one short crop of it, with the row's class and weight."""
    from tqdm import tqdm

    from coco.training.linear import feature_matrix
    from coco.training.sampling import augmented
    from coco.training.weights import text_weights

    corpus, settings, prepare = task.corpus, task.settings, Preparer(method)
    random = np.random.default_rng(settings.seed)
    rows, owners = [], []
    for index, example in enumerate(tqdm(corpus.train, desc="reading", disable=not task.progress, leave=False)):
        whole = prepare(augmented(example.text, random) if random.random() < settings.augment else example.text)
        windows, crops = whole.split(window_tokens), whole.split(int(random.integers(*method.crop_tokens)))
        if len(crops) > len(windows):
            windows.append(crops[random.integers(len(crops))])
        rows += [ngrams.buckets(method.features(window), BITS) for window in windows]
        owners += [index] * len(windows)
    weights = (text_weights(corpus, settings, task.checkpoint) / np.bincount(owners))[owners]
    return feature_matrix(rows, BITS), corpus.labels(corpus.train)[owners], weights
