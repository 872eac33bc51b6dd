"""The attribution paper's topic check: if topics alone tell the classes apart, the corpus is at fault."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer

from coco.errors import UsageError
from coco.methods import classifiers
from coco.methods.classifiers import Arrays
from coco.methods.measured import Measured
from coco.methods.protocol import Runtime, Task
from coco.text.windows import Window

TOPICS = 20
TERMS = 10_000
# Enough to find the topics. The classifier still sees every text.
MOST_TEXTS = 3000


def _counter(**options: Any) -> CountVectorizer:
    """Single words and phrases of up to three. Function words are style, so they are left out."""
    return CountVectorizer(ngram_range=(1, 3), stop_words="english", **options)


class Lda(Measured):
    classifier = classifiers.LOGISTIC

    def __init__(self, saved: dict[str, Any], arrays: Arrays, runtime: Runtime, folder: Path = Path()) -> None:
        super().__init__(saved, arrays, runtime)
        self._counter = _counter(vocabulary=saved["terms"])
        self._topics = LatentDirichletAllocation(TOPICS)
        # All of a fitted model that inference reads.
        self._topics.components_ = self._topics.exp_dirichlet_component_ = arrays["topics"]
        self._topics.doc_topic_prior_ = 1 / TOPICS

    @classmethod
    def _start(cls, task: Task) -> tuple[dict[str, Any], Arrays]:
        train, counter = task.corpus.train, _counter(max_features=TERMS, min_df=2)
        chosen = np.random.default_rng(task.settings.seed).permutation(len(train))[:MOST_TEXTS]
        try:
            counts = counter.fit_transform(train[index].text.text for index in chosen)
        except ValueError as error:
            raise UsageError("no two training texts share a word of content, so they have no topics.") from error
        fitted = LatentDirichletAllocation(TOPICS, random_state=task.settings.seed).fit(counts)
        return {"terms": counter.get_feature_names_out().tolist()}, {"topics": fitted.exp_dirichlet_component_}

    def measure(self, windows: Iterable[Window]) -> NDArray[Any]:
        return np.sqrt(self._topics.transform(self._counter.transform(window.text for window in windows)))
