"""The two relations of the coherence graph."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Literal

from coco.errors import RecordError
from coco.text.sentences import Mention

Relation = Literal["inner", "inter"]
Edge = tuple[int, int, Relation]

# Joining all the mentions of an entity would make a long text's graph quadratic.
LOOK_BACK = 30


def edges(mentions: Sequence[Mention], inner: str = "all") -> Iterator[Edge]:
    """Each edge once, as indices into `mentions` with the lower first, in the order of the higher.

    `inner` joins different entities in a sentence: every pair, or with "chain" only neighbours.
    `inter` joins a mention to those of its entity's last 30 that are in earlier sentences.
    """
    recent: defaultdict[str, deque[int]] = defaultdict(lambda: deque(maxlen=LOOK_BACK))
    in_sentence: dict[str, list[int]] = {}  # by entity, so that a name's repeats are skipped at one stroke
    first_in_sentence = 0
    for index, (_, _, sentence, entity) in enumerate(mentions):
        if sentence != mentions[first_in_sentence].sentence:
            first_in_sentence, in_sentence = index, {}
        for earlier in recent[entity]:
            if earlier >= first_in_sentence:
                break
            yield earlier, index, "inter"
        recent[entity].append(index)
        if inner == "chain":
            if index > first_in_sentence and mentions[index - 1].entity != entity:
                yield index - 1, index, "inner"
            continue
        for other, indices in in_sentence.items():
            if other != entity:
                for earlier in indices:
                    yield earlier, index, "inner"
        in_sentence.setdefault(entity, []).append(index)


def all_edges(mentions: Sequence[Mention], inner: str, most: int) -> list[Edge]:
    """Those of a whole text, which is refused as soon as it has too many."""
    found = list(islice(edges(mentions, inner), most + 1))
    if len(found) > most:
        remedy = "use --inner chain, " if inner == "all" else ""
        raise RecordError(
            f"the graph has over {most:,} edges. Raise --max-edges, {remedy}or split the text. "
            "Scoring needs no graph of the whole text."
        )
    return found
