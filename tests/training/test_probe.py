"""Where the classifier starts, and the edits that --augment adds."""

import numpy as np
import pytest
import torch

from coco.text.normalise import normalise
from coco.training.augmenting import augmented, stray_words
from coco.training.probe import MOST_LOGIT_SPREAD, discriminant


def test_the_line_lies_midway_however_rare_a_class_is():
    torch.manual_seed(0)
    labels = (torch.arange(400) >= 20).long()
    # The second dimension sets the means as far apart as the first, but is mostly noise.
    vectors = torch.randn(400, 2) * torch.tensor([0.3, 5.0]) + 2.0 * labels[:, None]
    weights, biases = discriminant(vectors, labels, 2)
    middle = (vectors[labels == 0].mean(dim=0) + vectors[labels == 1].mean(dim=0)) / 2
    logits = vectors @ weights.T + biases
    assert (weights @ middle + biases).diff().item() == pytest.approx(0, abs=1e-4)
    assert weights[1, 0] > 5 * weights[1, 1].abs()
    assert (logits.argmax(dim=1) == labels).float().mean() > 0.95
    assert logits.std(dim=0).max() <= MOST_LOGIT_SPREAD + 1e-4


def test_stray_words_come_from_the_corpus_and_leave_most_of_a_text():
    strays = stray_words(map(normalise, ["zebra quartz, 12 zebra", "violin"]))
    assert strays == ["violin", "zebra"]
    text = normalise("The old road was muddy when we wrote to them. " * 10)
    edited = [augmented(text, np.random.default_rng(seed), strays).text.split() for seed in range(100)]
    shares = [sum(word.strip(".").lower() in strays for word in words) / 100 for words in edited]
    assert 45 <= np.count_nonzero(shares) <= 75 and 0.15 < max(shares) <= 0.2
