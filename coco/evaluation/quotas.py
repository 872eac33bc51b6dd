"""Dividing a whole number among bins of limited size."""

import random
from collections.abc import Sequence


def even_quotas(room: Sequence[int], total: int, rng: random.Random) -> list[int]:
    """As equal as `room` allows: what a small bin cannot take goes to the larger ones."""
    quotas = [0] * len(room)
    smallest_first = sorted(range(len(room)), key=lambda i: (room[i], rng.random()))
    for done, i in enumerate(smallest_first):
        quotas[i] = min(room[i], total // (len(room) - done))
        total -= quotas[i]
    return quotas


def proportional_quotas(room: Sequence[int], total: int) -> list[int]:
    """In proportion to `room`, rounded by largest remainder."""
    whole = sum(room)
    quotas = [size * total // whole for size in room]
    by_remainder = sorted(range(len(room)), key=lambda i: -(room[i] * total % whole))
    for i in by_remainder[: total - sum(quotas)]:
        quotas[i] += 1
    return quotas
