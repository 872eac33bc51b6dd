"""Stratified splits in which related texts stay together."""

import hashlib
import random
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

# A stratum's own balance comes first; the part's size decides among strata too small to divide.
_SIZE_WEIGHT = 0.5


def fingerprint(text: str) -> str:
    """Equal for texts that differ only in letter case and white space."""
    squeezed = "".join(text.casefold().split())
    return hashlib.blake2b(squeezed.encode(errors="surrogatepass"), digest_size=12).hexdigest()


def related_sets(groups: Sequence[Hashable], texts: Sequence[str]) -> list[list[int]]:
    """The indices that a shared group or a duplicate text ties together, also through a chain of such ties."""
    first: dict[Hashable, int] = {}
    ties = [
        (index, first.setdefault(key, index))
        for index, (group, text) in enumerate(zip(groups, texts, strict=True))
        for key in (("group", group), ("text", fingerprint(text)))
    ]
    if not ties:
        return []
    graph = coo_array((np.ones(len(ties)), tuple(np.array(ties).T)), shape=(len(groups), len(groups)))
    count, membership = connected_components(graph, directed=False)
    sets: list[list[int]] = [[] for _ in range(count)]
    for index, number in enumerate(membership.tolist()):
        sets[number].append(index)
    return sets


@dataclass
class _Unit:
    """Related texts, which go to one part as a whole."""

    indices: list[int]
    strata: Counter[int]
    part: int = 0


def split_indices(
    groups: Sequence[Hashable], texts: Sequence[str], strata: Sequence[Hashable], shares: Sequence[float], seed: int
) -> list[list[int]]:
    """One sorted list of indices for each share, every stratum divided as the shares say, as nearly as groups allow.

    Pass normalised texts, so that a disguised copy counts as a duplicate. With few groups a part can stay empty.
    """
    if min(shares) < 0 or sum(shares) <= 0:
        raise ValueError("shares must not be negative, and one must be positive")
    wanted = {part: share / sum(shares) for part, share in enumerate(shares) if share > 0}
    numbers = {stratum: number for number, stratum in enumerate(dict.fromkeys(strata))}
    units = [_Unit(members, Counter(numbers[strata[i]] for i in members)) for members in related_sets(groups, texts)]
    random.Random(seed).shuffle(units)
    # Large units go first, so that the small ones can even out what they leave.
    units.sort(key=lambda unit: (-len(unit.indices), sorted(unit.strata.items())))
    _deal(units, wanted)
    _fill_gaps(units, wanted, len(groups))
    return [sorted(i for unit in units if unit.part == part for i in unit.indices) for part in range(len(shares))]


def _deal(units: Sequence[_Unit], wanted: dict[int, float]) -> None:
    """Give each unit to the part that is furthest behind its share of what has been dealt."""
    dealt: Counter[int] = Counter()
    held: dict[int, Counter[int]] = {part: Counter() for part in wanted}
    sizes = dict.fromkeys(wanted, 0)
    total = 0
    for unit in units:
        size = len(unit.indices)
        dealt.update(unit.strata)
        total += size
        behind = {
            part: sum(count * (share * dealt[stratum] - held[part][stratum]) for stratum, count in unit.strata.items())
            + _SIZE_WEIGHT * size * (share * total - sizes[part])
            for part, share in wanted.items()
        }
        unit.part = max(behind, key=behind.__getitem__)
        held[unit.part].update(unit.strata)
        sizes[unit.part] += size


def _fill_gaps(units: Sequence[_Unit], wanted: dict[int, float], total: int) -> None:
    """Rounding can leave a small part without a rare stratum. Move one unit there, unless the part would swell."""
    holders: dict[int, list[_Unit]] = {}
    held: Counter[tuple[int, int]] = Counter()
    sizes: Counter[int] = Counter()
    for unit in reversed(units):
        sizes[unit.part] += len(unit.indices)
        for stratum in unit.strata:
            holders.setdefault(stratum, []).append(unit)
            held[unit.part, stratum] += 1
    for stratum, smallest_first in holders.items():
        for part in sorted(wanted, key=wanted.__getitem__, reverse=True):
            if held[part, stratum] or sizes[part] > 1.25 * wanted[part] * total + 2:
                continue
            spare = next((unit for unit in smallest_first if all(held[unit.part, s] > 1 for s in unit.strata)), None)
            if spare is None:
                continue
            held.subtract((spare.part, s) for s in spare.strata)
            held.update((part, s) for s in spare.strata)
            sizes[spare.part] -= len(spare.indices)
            sizes[part] += len(spare.indices)
            spare.part = part
