"""Choosing part of a corpus: equal lengths in both classes, a small training set, a given share of human texts."""

import random
from collections.abc import Hashable, Sequence

from coco.errors import UsageError
from coco.evaluation.quotas import proportional_quotas

LENGTH_TOLERANCE = 0.05


def match_lengths(lengths: Sequence[int], human: Sequence[bool], rng: random.Random) -> list[int]:
    """The indices left after pairing each human text with a machine text of nearly its length, closest pairs first."""
    waiting: dict[bool, dict[int, list[int]]] = {True: {}, False: {}}
    for index in rng.sample(range(len(lengths)), len(lengths)):
        waiting[human[index]].setdefault(lengths[index], []).append(index)
    humans, machines = waiting[True], waiting[False]
    kept = []
    gap = 0
    unmatched = list(humans)
    while unmatched:
        for length in unmatched:
            # Always looking on one side first would make one class the longer.
            for other in rng.sample((length - gap, length + gap), 2):
                while humans[length] and machines.get(other):
                    kept += [humans[length].pop(), machines[other].pop()]
        gap += 1
        unmatched = [length for length in unmatched if humans[length] and gap <= length * LENGTH_TOLERANCE]
    return sorted(kept)


def sample_training(
    labels: Sequence[str | None],
    strata: Sequence[Hashable],
    size: int | None,
    human_share: float | None,
    rng: random.Random,
    size_flag: str = "--sample",
) -> list[int]:
    """`size` indices (or as many as the share allows), with the mix of strata within each label kept."""
    pools: dict[str | None, dict[Hashable, list[int]]] = {}
    for index in rng.sample(range(len(labels)), len(labels)):
        pools.setdefault(labels[index], {}).setdefault(strata[index], []).append(index)
    room = {label: sum(map(len, pool.values())) for label, pool in pools.items()}
    quotas: dict[str | None, int]
    if human_share is not None:
        humans, machines = _divide(room.get("human", 0), room.get("machine", 0), size, human_share, size_flag)
        quotas = {"human": humans, "machine": machines}
    elif size is not None and size <= len(labels):
        quotas = dict(zip(room, proportional_quotas(list(room.values()), size), strict=True))
    else:
        raise UsageError(
            f"{size_flag} {size} asks for more than the {len(labels):,} training texts. "
            "Ask for fewer, or give train more of --shares."
        )
    chosen = []
    for label, quota in quotas.items():
        members = list(pools[label].values())
        for indices, count in zip(members, proportional_quotas([len(m) for m in members], quota), strict=True):
            chosen += indices[:count]
    return sorted(chosen)


def _divide(humans: int, machines: int, size: int | None, share: float, size_flag: str) -> tuple[int, int]:
    if size is None:
        size = round(min(humans / share, machines / (1 - share)))
    wanted = round(size * share)
    if not (0 < wanted <= humans and 0 < size - wanted <= machines):
        raise UsageError(
            f"--human-share {share:g} of {size:,} texts is {wanted:,} human and {size - wanted:,} machine. "
            f"It needs at least one of each, and the training part has {humans:,} and {machines:,}. "
            f"Change --human-share or {size_flag}."
        )
    return wanted, size - wanted
