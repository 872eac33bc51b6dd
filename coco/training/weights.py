"""How much each training text counts."""

from collections import Counter
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coco.text import ngrams
from coco.training.data import TrainingData
from coco.training.settings import Settings

FOLDS = 3
MINING_BITS, MINING_CHARACTERS = 20, 700
# From a margin to log odds.
MINING_SLOPE = 4.0


def text_weights(corpus: TrainingData, settings: Settings, workshop: Path) -> NDArray[np.float64]:
    """Each training text's chance of being drawn. What is slow to find is kept in `workshop`, for a resumed run.

    Classes are equally likely. With `detect_first`, human is as likely as all others together, and those count by the
    square root of their size. Each class's mix of --balance values moves halfway to that of the whole corpus. The share
    --mine of each class's weight goes to its texts in proportion to how much they mislead.
    """
    labels = corpus.labels(corpus.train)
    cells = Counter((example.label, example.stratum) for example in corpus.train)
    strata = Counter(example.stratum for example in corpus.train)
    shares = np.ones(len(corpus.classes))
    if settings.detect_first:
        shares = np.sqrt(np.bincount(labels))
        shares[0] = shares[1:].sum()

    def by_class(weights: NDArray[Any]) -> NDArray[np.float64]:
        return weights * (shares / shares.sum() / np.bincount(labels, weights))[labels]

    even = by_class(np.sqrt([strata[each.stratum] / cells[each.label, each.stratum] for each in corpus.train]))
    if not settings.mine:
        return even
    kept = workshop / f"misleading-{corpus.digest()}-{settings.seed}.npy"
    if not kept.exists():
        workshop.mkdir(parents=True, exist_ok=True)
        # Every process of a run writes the same numbers.
        with NamedTemporaryFile(dir=workshop, delete=False) as partial:
            np.save(partial, _misleading(corpus, even, settings.seed))
        Path(partial.name).replace(kept)
    return (1 - settings.mine) * even + settings.mine * by_class(even * np.load(kept))


def _misleading(corpus: TrainingData, weights: NDArray[Any], seed: int) -> NDArray[np.float64]:
    """The chance that a quick model gives each text's wrong side, human or machine, without having seen its source.

    A model that has seen a source knows its topics, and makes its texts look easier than a stranger's will be.
    """
    from scipy.special import expit
    from sklearn.model_selection import GroupKFold

    from coco.training.linear import feature_matrix, separate

    openings = (ngrams.tokenise(example.text.text[:MINING_CHARACTERS]).ids for example in corpus.train)
    rows = [ngrams.buckets(ngrams.words_and_forms(ids), MINING_BITS) for ids in openings]
    features, machine = feature_matrix(rows, MINING_BITS), corpus.labels(corpus.train) > 0
    sources = [example.source for example in corpus.train]
    groups = sources if len(set(sources)) >= 2 * FOLDS else [example.group for example in corpus.train]
    margins = np.zeros(len(rows))
    folds = min(FOLDS, len(set(groups)))
    for known, held_out in GroupKFold(folds).split(margins, groups=groups) if folds > 1 else ():
        slopes, bias = separate(features[known], machine[known], weights[known], seed, penalty=1.0)
        margins[held_out] = features[held_out] @ slopes + bias
    return expit(MINING_SLOPE * np.where(machine, -margins, margins))
