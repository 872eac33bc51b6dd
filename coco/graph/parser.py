"""From normalised texts to documents, and from a document to a record's `graph` field and back."""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from operator import index
from typing import Any

from coco.errors import UsageError
from coco.text import normalise
from coco.text.normalise import Normalised
from coco.text.sentences import split_sentences

from .document import Document, place_mentions
from .edges import all_edges
from .recognisers import Recogniser, load_recogniser
from .settings import MAX_EDGES, GraphSettings

__all__ = ["GraphSettings", "Parser", "read_graph"]

# Of the `graph` field's layout.
VERSION = 1
# Part of the digest. Raise it with any change to the sentences, mentions or edges that a text gets.
_REVISION = 1
VERSIONS = (VERSION, _REVISION, normalise.VERSION)


class Parser:
    def __init__(self, settings: GraphSettings | None = None, threads: int | None = None) -> None:
        """`threads` limits those of a Hugging Face recogniser, for a worker that shares the processor."""
        self.settings = settings or GraphSettings()
        self._threads = threads

    @cached_property
    def recogniser(self) -> Recogniser:
        """Loaded on first use: records that bring their graphs need none."""
        return load_recogniser(self.settings.ner, self._threads)

    def documents(self, texts: Sequence[Normalised], stored: Sequence[Any] | None = None) -> list[Document]:
        """`stored` has each text's `graph` field, or anything else. One that fits saves running the recogniser."""
        graphs = [None] * len(texts) if stored is None else stored
        return [self._document(text, graph) for text, graph in zip(texts, graphs, strict=True)]

    def graph(self, document: Document, max_edges: int = MAX_EDGES) -> dict[str, Any]:
        """The `graph` field, with offsets into the text as it came."""
        found = all_edges(document.mentions, self.settings.inner, max_edges)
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
            "inner": self.settings.inner,
            "digest": _digest(document, self.settings),
            "sentences": [list(normalised.to_original(*sentence)) for sentence in document.sentences],
            "nodes": nodes,
            "edges": list(map(list, found)),
        }

    def _document(self, normalised: Normalised, stored: Any) -> Document:
        match read_graph(normalised, stored):
            case (document, settings) if settings.ner == self.settings.ner:
                return document
        text = normalised.text
        sentences = split_sentences(text)
        return Document(normalised, sentences, place_mentions(text, sentences, self.recogniser.names(text, sentences)))


def read_graph(normalised: Normalised, stored: Any) -> tuple[Document, GraphSettings] | None:
    """The document and settings behind a `graph` field, if it was made from this text and its nodes are untouched.

    No recogniser is loaded. Sentences, entities and edges follow from the nodes' offsets, so only those are read.
    """
    try:
        settings = GraphSettings(str(stored["ner"]), stored["inner"])
        spans = [normalised.from_original(index(node["start"]), index(node["end"])) for node in stored["nodes"]]
        digest = stored["digest"]
    except (KeyError, TypeError, UsageError):
        return None
    sentences = split_sentences(normalised.text)
    document = Document(normalised, sentences, place_mentions(normalised.text, sentences, spans))
    return (document, settings) if _digest(document, settings) == digest else None


def _digest(document: Document, settings: GraphSettings) -> str:
    """Covers the mentions too, so that a graph that was edited, or read back wrongly, is built afresh."""
    built_by = (VERSION, _REVISION, document.normalised.version, settings.ner, settings.inner)
    spans = [(mention.start, mention.end) for mention in document.mentions]
    cuts = [(start, end) for start, end, _ in document.normalised.skipped] if document.normalised.is_cut else ""
    content = f"{built_by}{spans}{cuts}{document.normalised.original}"
    return hashlib.blake2b(content.encode(errors="surrogatepass"), digest_size=12).hexdigest()
