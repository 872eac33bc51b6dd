"""The attribution paper's topic check: if topics alone tell the classes apart, the corpus is at fault."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer

from coco.errors import UsageError
from coco.methods.classifiers import LOGISTIC, Arrays, Classifier
from coco.methods.features import FeatureScorer, fit_classifier
from coco.reading.protocol import Method, Placement
from coco.store.folder import ModelFolder
from coco.text.windows import Window

if TYPE_CHECKING:
    from coco.training.assignment import Assignment

TOPICS = 20
TERMS = 10_000
# Enough to find the topics. The classifier still sees every text.
MOST_TEXTS = 3000


def _counter(**options: Any) -> CountVectorizer:
    """Single words and phrases of up to three. Function words are style, so they are left out."""
    return CountVectorizer(ngram_range=(1, 3), stop_words="english", **options)


class Topics(FeatureScorer):
    def __init__(self, classifier: Classifier, saved: dict[str, Any], arrays: Arrays, placement: Placement) -> None:
        super().__init__(classifier, saved, arrays, placement)
        self._counter = _counter(vocabulary=saved["terms"])
        self._topics = LatentDirichletAllocation(TOPICS)
        # All of a fitted model that inference reads.
        self._topics.components_ = self._topics.exp_dirichlet_component_ = arrays["topics"]
        self._topics.doc_topic_prior_ = 1 / TOPICS

    def measure(self, windows: Iterable[Window]) -> NDArray[Any]:
        return np.sqrt(self._topics.transform(self._counter.transform(window.text for window in windows)))


def load(folder: ModelFolder, placement: Placement) -> Method:
    return Topics.load(LOGISTIC, folder, placement)


def fit(assignment: "Assignment", draft: Path) -> dict[str, Any]:
    train, seed, counter = assignment.corpus.train, assignment.settings.seed, _counter(max_features=TERMS, min_df=2)
    chosen = np.random.default_rng(seed).permutation(len(train))[:MOST_TEXTS]
    try:
        counts = counter.fit_transform(train[index].text.text for index in chosen)
    except ValueError as error:
        raise UsageError("no two training texts share a word of content, so they have no topics.") from error
    arrays = {"topics": LatentDirichletAllocation(TOPICS, random_state=seed).fit(counts).exp_dirichlet_component_}
    saved = {"terms": counter.get_feature_names_out().tolist()}
    return fit_classifier(Topics(LOGISTIC, saved, arrays, Placement()), assignment, draft)
