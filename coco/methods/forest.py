"""The attribution paper's winner: a random forest on style features. Its trees are stored as plain arrays."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from coco.methods.protocol import Outputs, Runtime, Task
from coco.scoring.folder import WEIGHTS
from coco.stats.style import style_features
from coco.text.ngrams import tokenise
from coco.text.windows import Tokens, Window

TREES = 300
# Leaves are merged beyond this many a tree, so that a large corpus does not make a huge model.
MOST_LEAVES = 2048


class Forest:
    """The nodes of all trees are numbered in one sequence. A leaf is its own child on both sides."""

    graph = None
    window_tokens = None

    def __init__(self, features: list[str], tensors: dict[str, NDArray[Any]]) -> None:
        self._features, self._tensors = features, tensors

    def tokenise(self, text: str) -> Tokens:
        return tokenise(text)

    def logits(self, windows: Iterable[Window]) -> Outputs:
        rows = _measure((window.text for window in windows), self._features)
        feature, threshold, children = (self._tensors[name] for name in ("feature", "threshold", "children"))
        nodes = np.tile(self._tensors["roots"], (len(rows), 1))  # [texts, trees]
        # A child's number is above its parent's. Holding to that ends the walk even in a damaged file.
        while True:
            right = np.take_along_axis(rows, feature[nodes], axis=1) > threshold[nodes]
            deeper = np.maximum(nodes, children[nodes, right.astype(int)])
            if (deeper == nodes).all():
                break
            nodes = deeper
        shares = self._tensors["votes"][nodes].mean(axis=1, dtype=np.float64)
        # Half a vote for every class keeps a unanimous forest's logits finite.
        return Outputs(np.log(shares + 0.5 / nodes.shape[1]), np.sqrt(shares))

    def save(self, folder: Path) -> dict[str, Any]:
        save_file(self._tensors, folder / WEIGHTS)
        return {"features": self._features}

    @classmethod
    def load(cls, folder: Path, saved: dict[str, Any], classes: Sequence[str], runtime: Runtime) -> Self:
        tensors = load_file(folder / WEIGHTS)
        if tensors["votes"].shape[1] != len(classes) or not set(saved["features"]) <= set(style_features("")):
            raise ValueError("its trees do not fit its classes or features")
        return cls(saved["features"], tensors)

    @classmethod
    def fit(cls, task: Task) -> Self:
        from sklearn.ensemble import RandomForestClassifier
        from tqdm import tqdm

        from coco.training.sampling import text_weights

        corpus = task.corpus
        # Paragraph breaks tell how a corpus was collected, not who wrote it.
        features = [name for name in style_features("") if name != "paragraphs"]
        examples = tqdm(corpus.train, desc="reading", disable=not task.progress, leave=False)
        rows = _measure((example.text.text for example in examples), features)
        forest = RandomForestClassifier(TREES, max_leaf_nodes=MOST_LEAVES, n_jobs=-1, random_state=task.settings.seed)
        weights = text_weights(corpus, task.settings)
        forest.fit(rows, corpus.labels(corpus.train), sample_weight=weights / weights.mean())
        return cls(features, as_arrays([each.tree_ for each in forest.estimators_]))


def as_arrays(trees: Sequence[Any]) -> dict[str, NDArray[Any]]:
    """From scikit-learn's trees."""
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
    children = []
    for root, tree in zip(roots, trees, strict=True):
        pairs = np.column_stack([tree.children_left, tree.children_right])
        children.append(root + np.where(pairs < 0, np.arange(tree.node_count)[:, None], pairs))
    return {
        "roots": roots.astype(np.int32),
        "children": np.concatenate(children).astype(np.int32),
        "feature": np.concatenate([tree.feature.clip(0) for tree in trees]).astype(np.int16),
        "threshold": np.concatenate([tree.threshold for tree in trees]),
        "votes": np.concatenate([tree.value[:, 0] for tree in trees]).astype(np.float16),
    }


def _measure(texts: Iterable[str], features: Sequence[str]) -> NDArray[np.float32]:
    return np.array([[figures[name] for name in features] for figures in map(style_features, texts)], np.float32)
