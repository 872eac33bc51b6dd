"""Pairs of texts for the question "the same generator or not"."""

import math
import random
from collections.abc import Hashable, Sequence
from itertools import combinations

from coco.errors import UsageError
from coco.evaluation.quotas import even_quotas

MAX_CLASSES = 1000


def sample_pairs(classes: Sequence[Hashable], different_per_same: int, seed: int, count: int) -> list[tuple[int, int]]:
    """Up to `count` distinct pairs of indices, shuffled, with exactly `different_per_same` mixed pairs to a same one.

    Every class, and every two classes, get as equal a number as their sizes allow, so a large class cannot decide
    the result. The list is empty when there is only one class or no class has two members.
    """
    by_class: dict[Hashable, list[int]] = {}
    for index, name in enumerate(classes):
        by_class.setdefault(name, []).append(index)
    if len(by_class) > MAX_CLASSES:
        raise UsageError(
            f"pairs can be drawn from at most {MAX_CLASSES:,} generators, and these texts name {len(by_class):,}. "
            "Check --generator-field, or merge names with --class-map."
        )
    rng = random.Random(seed)
    members = list(by_class.values())
    couples = list(combinations(members, 2))
    same_room = [math.comb(len(indices), 2) for indices in members]
    different_room = [len(left) * len(right) for left, right in couples]
    same = min(count // (1 + different_per_same), sum(same_room), sum(different_room) // different_per_same)

    # Numbering a class's possible pairs draws without repeats and without listing them all.
    pairs = []
    for indices, room, quota in zip(members, same_room, even_quotas(same_room, same, rng), strict=True):
        for number in rng.sample(range(room), quota):
            later = (1 + math.isqrt(1 + 8 * number)) // 2
            pairs.append((indices[number - math.comb(later, 2)], indices[later]))
    quotas = even_quotas(different_room, same * different_per_same, rng)
    for (left, right), room, quota in zip(couples, different_room, quotas, strict=True):
        pairs += [(left[number // len(right)], right[number % len(right)]) for number in rng.sample(range(room), quota)]
    rng.shuffle(pairs)
    return [(a, b) if rng.random() < 0.5 else (b, a) for a, b in pairs]
