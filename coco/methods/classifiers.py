"""Classifiers for rows of a few features. scikit-learn fits them; they are stored, and run, as plain arrays."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coco.reading.protocol import Outputs
from coco.reading.texts import log_softmax

Arrays = dict[str, NDArray[Any]]

TREES = 300
# Leaves are merged beyond this many a tree, so that a large corpus does not make a huge model.
MOST_LEAVES = 2048
# A kernel machine's training time grows with the square of this.
MOST_KERNEL_ROWS = 20_000
# A support vector machine's margins are about this many times smaller than log odds.
LOG_ODDS_PER_MARGIN = 4.0


class Rows(NamedTuple):
    features: NDArray[Any]  # [texts, features]
    labels: NDArray[Any]
    weights: NDArray[Any]  # with a mean of 1


class Classifier(NamedTuple):
    candidates: Callable[[Rows, int], Iterator[Arrays]]  # given a seed, a fit for each setting worth trying
    outputs: Callable[[Arrays, NDArray[Any]], Outputs]


def _standard(features: NDArray[Any]) -> Arrays:
    spread = features.std(axis=0)
    return {"centre": features.mean(axis=0), "spread": np.where(spread > 1e-12, spread, 1)}


def standardised(arrays: Arrays, features: NDArray[Any]) -> NDArray[Any]:
    return (features - arrays["centre"]) / arrays["spread"]


def _with_vectors(logits: NDArray[Any]) -> Outputs:
    return Outputs(logits, np.exp(log_softmax(logits) / 2))


def _fit_logistic(rows: Rows, seed: int) -> Iterator[Arrays]:
    from sklearn.linear_model import LogisticRegression

    standard = _standard(rows.features)
    fitted = LogisticRegression(max_iter=1000).fit(standardised(standard, rows.features), rows.labels, rows.weights)
    slopes, bias = fitted.coef_, fitted.intercept_
    if len(slopes) == 1:  # two classes: the first is the zero point
        slopes, bias = np.pad(slopes, ((1, 0), (0, 0))), np.pad(bias, (1, 0))
    yield standard | {"slopes": np.ascontiguousarray(slopes.T), "bias": bias}


def _logistic(arrays: Arrays, features: NDArray[Any]) -> Outputs:
    return _with_vectors(standardised(arrays, features) @ arrays["slopes"] + arrays["bias"])


def _fit_bayes(rows: Rows, seed: int) -> Iterator[Arrays]:
    from sklearn.naive_bayes import GaussianNB

    standard = _standard(rows.features)
    for smoothing in (1e-3, 1e-2, 1e-1):
        fitted = GaussianNB(var_smoothing=smoothing).fit(standardised(standard, rows.features), *rows[1:])
        variances = fitted.var_.clip(1e-9)
        yield standard | {"means": fitted.theta_, "variances": variances, "bias": np.log(fitted.class_prior_)}


def _bayes(arrays: Arrays, features: NDArray[Any]) -> Outputs:
    distances = (standardised(arrays, features)[:, None] - arrays["means"]) ** 2 / arrays["variances"]
    logs = log_softmax(arrays["bias"] - (distances + np.log(arrays["variances"])).sum(axis=-1) / 2)
    # The features are far from independent, so the odds run to thousands. This keeps their order and tames them.
    return _with_vectors(np.arcsinh(logs))


def _fit_kernel(rows: Rows, seed: int) -> Iterator[Arrays]:
    """One machine for each class against the rest."""
    from sklearn.svm import SVC

    standard, count = _standard(rows.features), rows.labels.max() + 1
    order = np.random.default_rng(seed).permutation(len(rows.labels))
    kept = np.concatenate([order[rows.labels[order] == label][: MOST_KERNEL_ROWS // count] for label in range(count)])
    points, labels = standardised(standard, rows.features[kept]), rows.labels[kept]
    weights = (
        rows.weights[kept] * (np.bincount(rows.labels, rows.weights) / np.bincount(labels, rows.weights[kept]))[labels]
    )
    for penalty in (1, 10):
        duals, bias = np.zeros((len(points), count)), np.zeros(count)
        for label in range(count):
            machine = SVC(C=penalty, gamma="auto").fit(points, labels == label, weights / weights.mean())
            duals[machine.support_, label], bias[label] = machine.dual_coef_[0], machine.intercept_[0]
        used = duals.any(axis=1)
        yield standard | {"points": points[used], "duals": duals[used], "bias": bias}


def _kernel(arrays: Arrays, features: NDArray[Any]) -> Outputs:
    points = arrays["points"]
    rows = [np.exp(-((points - row) ** 2).mean(axis=1)) @ arrays["duals"] for row in standardised(arrays, features)]
    return _with_vectors(LOG_ODDS_PER_MARGIN * (np.array(rows) + arrays["bias"]))


def _fit_tree(rows: Rows, seed: int) -> Iterator[Arrays]:
    from sklearn.tree import DecisionTreeClassifier

    for leaf in (1, 5, 20):
        tree = DecisionTreeClassifier(min_samples_leaf=leaf, max_leaf_nodes=MOST_LEAVES, random_state=seed)
        # A lone tree's pure leaves would be as sure as a unanimous forest's.
        yield as_arrays([tree.fit(*rows).tree_]) | {"doubt": np.array([0.01])}


def _fit_forest(rows: Rows, seed: int) -> Iterator[Arrays]:
    from sklearn.ensemble import RandomForestClassifier

    forest = RandomForestClassifier(TREES, max_leaf_nodes=MOST_LEAVES, n_jobs=-1, random_state=seed).fit(*rows)
    yield as_arrays([each.tree_ for each in forest.estimators_])


def as_arrays(trees: Sequence[Any]) -> Arrays:
    """From scikit-learn's trees. Their nodes are numbered in one sequence. A leaf is its own child on both sides."""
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


def _trees(arrays: Arrays, features: NDArray[Any]) -> Outputs:
    rows = features.astype(np.float32)  # as scikit-learn compares them
    feature, threshold, children = (arrays[name] for name in ("feature", "threshold", "children"))
    nodes = np.tile(arrays["roots"], (len(rows), 1))  # [texts, trees]
    # A child's number is above its parent's. Holding to that ends the walk even in a damaged file.
    while True:
        right = np.take_along_axis(rows, feature[nodes], axis=1) > threshold[nodes]
        deeper = np.maximum(nodes, children[nodes, right.astype(int)])
        if (deeper == nodes).all():
            break
        nodes = deeper
    shares = arrays["votes"][nodes].mean(axis=1, dtype=np.float64)
    # Half a vote for every class keeps a unanimous forest's logits finite.
    return Outputs(np.log(shares + arrays.get("doubt", 0.5 / nodes.shape[1])), np.sqrt(shares))


LOGISTIC = Classifier(_fit_logistic, _logistic)
BAYES = Classifier(_fit_bayes, _bayes)
KERNEL = Classifier(_fit_kernel, _kernel)
TREE = Classifier(_fit_tree, _trees)
FOREST = Classifier(_fit_forest, _trees)
