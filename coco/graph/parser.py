"""From normalised texts to documents, and from a document to a record's `graph` field and back."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from itertools import islice
from operator import index
from typing import Any

from coco.errors import RecordError
from coco.text import normalise
from coco.text.normalise import Normalised
from coco.text.sentences import split_sentences

from .document import Document, Span, place_mentions
from .edges import edges
from .recognisers import Recogniser, load_recogniser
from .settings import MAX_EDGES, GraphSettings

__all__ = ["GraphSettings", "Parser"]

# Of the `graph` field's layout.
VERSION = 1
# Part of the digest. Raise it with any change to the sentences, mentions or edges that a text gets.
_REVISION = 1


class Parser:
    def __init__(self, settings: GraphSettings | None = None) -> None:
        self.settings = settings or GraphSettings()

    @cached_property
    def recogniser(self) -> Recogniser:
        """Loaded on first use: records that bring their graphs need none."""
        return load_recogniser(self.settings.ner)

    def documents(self, texts: Sequence[Normalised], stored: Sequence[Any] | None = None) -> list[Document]:
        """`stored` has each text's `graph` field, or anything else. One that fits saves running the recogniser."""
        graphs = [None] * len(texts) if stored is None else stored
        return [self._document(text, graph) for text, graph in zip(texts, graphs, strict=True)]

    def graph(self, document: Document, max_edges: int = MAX_EDGES) -> dict[str, Any]:
        """The `graph` field, with offsets into the text as it came."""
        found = list(islice(edges(document.mentions, self.settings.inner), max_edges + 1))
        if len(found) > max_edges:
            remedy = "use --inner chain, " if self.settings.inner == "all" else ""
            raise RecordError(
                f"the graph has over {max_edges:,} edges. Raise --max-edges, {remedy}or split the text. "
                "Scoring needs no graph of the whole text."
            )
        normalised = document.normalised
        nodes = []
        for mention in document.mentions:
            start, end = normalised.to_original(mention.start, mention.end)
            text = normalised.original[start:end]
            nodes.append(
                {"text": text, "start": start, "end": end, "sentence": mention.sentence, "entity": mention.entity}
            )
        return {
            "version": VERSION,
            "ner": self.settings.ner,
            "digest": self._digest(document),
            "sentences": [list(normalised.to_original(*sentence)) for sentence in document.sentences],
            "nodes": nodes,
            "edges": list(map(list, found)),
        }

    def _document(self, normalised: Normalised, stored: Any) -> Document:
        text = normalised.text
        sentences = split_sentences(text)
        if (spans := self._stored_spans(normalised, stored)) is not None:
            document = Document(normalised, sentences, place_mentions(text, sentences, spans))
            if self._digest(document) == stored.get("digest"):
                return document
        return Document(normalised, sentences, place_mentions(text, sentences, self.recogniser.names(text, sentences)))

    def _stored_spans(self, normalised: Normalised, stored: Any) -> list[Span] | None:
        if not isinstance(stored, dict) or stored.get("ner") != self.settings.ner:
            return None
        try:
            return [normalised.from_original(index(node["start"]), index(node["end"])) for node in stored["nodes"]]
        except (KeyError, TypeError):
            return None

    def _digest(self, document: Document) -> str:
        """Covers the mentions too, so that a graph that was edited, or read back wrongly, is built afresh."""
        settings = (VERSION, _REVISION, normalise.VERSION, self.settings.ner, self.settings.inner)
        spans = [(mention.start, mention.end) for mention in document.mentions]
        content = f"{settings}{spans}{document.normalised.original}"
        return hashlib.blake2b(content.encode(errors="surrogatepass"), digest_size=12).hexdigest()
