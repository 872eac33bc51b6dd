"""The intervals and the paired test keep their promises on simulated test sets."""

import numpy as np
import pytest
from scipy.stats import binomtest

from coco.evaluation.intervals import Estimate, blocks_of


def accuracy_of(right, groups=None):  # [seeds, texts]
    count = right.shape[1]
    blocks = blocks_of([*map(str, range(count) if groups is None else groups)], ["any"] * count)
    members = blocks[:, None] == np.unique(blocks)
    return Estimate(right.mean(axis=1), right.astype(float) @ ~members / (~members).sum(axis=0), count)


def test_one_seed_on_independent_texts_gets_wilsons_interval():
    for hits in (50, 90, 100):
        expected = binomtest(hits, 100).proportion_ci(method="wilson")
        assert accuracy_of(np.arange(100)[None] < hits).interval() == pytest.approx(expected, abs=0.003)


@pytest.mark.parametrize(("copies", "seed_spread"), [(1, 0), (5, 0), (1, 0.05)])
def test_the_interval_holds_the_truth(copies, seed_spread):
    random, held = np.random.default_rng(0), []
    for _ in range(400):
        difficulty = random.random(300 // copies).repeat(copies)
        right = difficulty < random.normal(0.8, seed_spread, (3, 1))
        low, high = accuracy_of(right, np.arange(300) // copies).interval()
        held.append(low <= 0.8 <= high)
    assert 0.89 <= np.mean(held) <= 0.985


def test_the_paired_test_finds_a_real_gap_and_seldom_a_false_one():
    def share_found(gap):
        random, found = np.random.default_rng(0), []
        for _ in range(300):
            difficulty = random.normal(size=300)
            first, second = (accuracy_of(difficulty + random.normal(0, 0.3, (1, 300)) < at) for at in (0.8, 0.8 + gap))
            found.append(second.against(first)[1] < 0.05)
        return np.mean(found)

    assert share_found(0) < 0.08 and share_found(0.3) > 0.9
