"""Properties of splits, samples and pairs."""

import random
from collections import Counter
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coco.errors import UsageError
from coco.evaluation.metrics import auroc
from coco.evaluation.pairs import sample_pairs
from coco.evaluation.sampling import match_lengths, sample_training
from coco.evaluation.shortcuts import find_shortcuts, surface_marks
from coco.evaluation.splits import split_indices


def split_singles(strata, shares=(7, 1, 2), seed=0):
    return split_indices(range(len(strata)), [str(i) for i in range(len(strata))], strata, shares, seed)


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 60), st.integers(0, 3)), max_size=60), st.integers(0, 9))
def test_every_text_lands_once_and_nothing_related_lands_twice(rows, seed):
    groups, numbers, strata = ([row[column] for row in rows] for column in range(3))
    texts = [f"Text {number}" if i % 2 else f" text\n{number}" for i, number in enumerate(numbers)]
    parts = split_indices(groups, texts, strata, (7, 1, 2), seed)
    assert sorted(i for part in parts for i in part) == list(range(len(rows)))
    for a, b in combinations(parts, 2):
        for keys in (groups, numbers):
            assert not {keys[i] for i in a} & {keys[i] for i in b}


def test_each_stratum_gets_the_shares():
    strata = ["human"] * 30 + ["a"] * 200 + ["b"] * 770
    counts = [Counter(strata[i] for i in part) for part in split_singles(strata)]
    assert counts == [{"human": 3 * k, "a": 20 * k, "b": 77 * k} for k in (7, 1, 2)]


def test_a_rare_class_reaches_every_part():
    assert [sum(i < 3 for i in part) for part in split_singles(["rare"] * 3 + ["common"] * 97)] == [1, 1, 1]


def test_strata_too_small_to_divide_leave_the_shares_alone():
    assert [len(part) for part in split_singles(list(range(200)))] == pytest.approx([140, 20, 40], abs=2)


def test_the_seed_decides_and_a_share_of_nothing_gets_nothing():
    strata = [0, 1] * 50
    assert split_singles(strata, seed=1) == split_singles(strata, seed=1) != split_singles(strata, seed=2)
    assert [len(part) for part in split_singles(strata, (9, 0, 1))] == [90, 0, 10]


@given(st.lists(st.integers(0, 3), max_size=20), st.sampled_from([1, 8]), st.integers(0, 300))
def test_pairs_are_distinct_in_ratio_and_as_many_as_possible(classes, ratio, count):
    pairs = sample_pairs(classes, ratio, 0, count)
    possible = Counter(a == b for a, b in combinations(classes, 2))
    same = min(count // (1 + ratio), possible[True], possible[False] // ratio)
    assert sum(classes[a] == classes[b] for a, b in pairs) == same
    assert len({frozenset(pair) for pair in pairs if pair[0] != pair[1]}) == len(pairs) == same * (1 + ratio)


def test_a_large_class_gets_no_more_pairs_than_a_small_one():
    classes = ["a"] * 500 + ["b"] * 10 + ["c"] * 10
    kinds = Counter("".join(sorted(classes[i] for i in pair)) for pair in sample_pairs(classes, 1, 0, 60))
    assert kinds == dict.fromkeys(["aa", "bb", "cc", "ab", "ac", "bc"], 10)


@pytest.mark.parametrize("spread", [3, 60])
def test_matching_takes_length_away_as_a_clue(spread):
    rng = random.Random(0)
    lengths = [round(rng.gauss(400, 100)) for _ in range(1500)] + [round(rng.gauss(300, spread)) for _ in range(100)]
    human = [i < 1500 for i in range(1600)]
    kept = match_lengths(lengths, human, rng)
    assert auroc(human, lengths) > 0.75
    assert 2 * sum(human[i] for i in kept) == len(kept) > 160
    assert auroc([human[i] for i in kept], [lengths[i] for i in kept]) == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize(
    ("size", "share", "expected"),
    [
        (50, None, {"human": 20, "a": 20, "b": 10}),
        (100, 0.1, {"human": 10, "a": 60, "b": 30}),
        (None, 0.25, {"human": 50, "a": 100, "b": 50}),
        (None, 0.625, {"human": 100, "a": 40, "b": 20}),
    ],
)
def test_samples_keep_the_mix_of_generators(size, share, expected):
    strata = ["human"] * 100 + ["a"] * 100 + ["b"] * 50
    labels = ["human"] * 100 + ["machine"] * 150
    assert Counter(strata[i] for i in sample_training(labels, strata, size, share, random.Random(0))) == expected


@pytest.mark.parametrize(("size", "share"), [(11, None), (10, 0.9), (4, 0.01)])
def test_a_sample_that_cannot_be_had_is_refused(size, share):
    with pytest.raises(UsageError, match="training"):
        sample_training(["human", "machine"] * 5, [0] * 10, size, share, random.Random(0))


PLAIN = 'She said "go" and we went'


@pytest.mark.parametrize(
    ("machine", "expected"),
    [
        (PLAIN, []),
        (PLAIN + " home", ["length"]),
        (PLAIN.replace(" and", "\n\nand"), ["newlines"]),
        (PLAIN.replace("went", "**went**"), ["markdown"]),
        (PLAIN.replace('"go"', "“go”"), ["quote_style"]),
    ],
)
def test_each_shortcut_is_found_alone(machine, expected):
    found = find_shortcuts(*([surface_marks(text, len(text.split()))] * 20 for text in (machine, PLAIN)))
    assert [shortcut.name for shortcut in found if shortcut.separates] == expected
    assert all(shortcut.auroc == (1 if shortcut.separates else 0.5) for shortcut in found)
