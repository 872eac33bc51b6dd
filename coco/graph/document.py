"""A text with its sentences and entity mentions: all that a coherence graph is made from."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from coco.text.normalise import Normalised
from coco.text.sentences import Mention

Span = tuple[int, int]

_ARTICLE_OR_POSSESSIVE = re.compile(r"^the (?=.)|(?<=.)'s?$")


@dataclass(frozen=True)
class Document:
    """Offsets are into `normalised.text`. Mentions are in text order, and each lies within its sentence."""

    normalised: Normalised
    sentences: list[Span]
    mentions: list[Mention]


def entity_of(name: str) -> str:
    """What the mentions of one entity have in common."""
    return _ARTICLE_OR_POSSESSIVE.sub("", name.casefold())


def place_mentions(text: str, sentences: list[Span], spans: Iterable[Span]) -> list[Mention]:
    """Mentions from a recogniser's spans. Each is cut at its sentence's end, and overlaps are dropped."""
    mentions = []
    sentence = taken = 0
    for start, end in sorted(spans):
        while sentence < len(sentences) and sentences[sentence][1] <= start:
            sentence += 1
        if sentence == len(sentences):
            break
        start, end = max(start, sentences[sentence][0]), min(end, sentences[sentence][1])
        name = text[start:end]
        start, name = end - len(name.lstrip()), name.strip()
        if name and start >= taken:
            taken = start + len(name)
            mentions.append(Mention(start, taken, sentence, entity_of(name)))
    return mentions
