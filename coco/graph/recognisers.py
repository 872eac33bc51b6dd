"""The three kinds of entity recogniser. Each loads its library only when it is chosen."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any, Protocol

from coco.errors import UsageError
from coco.text.annotating import Annotator, Labelled
from coco.text.sentences import passages

from .document import Span
from .settings import HUB_PREFIX, RULES

# The graph's nodes are names. These are the labels that OntoNotes has for other things.
_NOT_NAMES = frozenset({"CARDINAL", "DATE", "MONEY", "ORDINAL", "PERCENT", "QUANTITY", "TIME"})


class Recogniser(Protocol):
    def names(self, text: str, sentences: list[Span]) -> Iterator[Span]:
        """The spans of the names in a normalised text. Texts go one at a time, so that none affects another."""
        ...


@contextmanager
def _torch_hidden() -> Iterator[None]:
    """Wherever torch is installed spaCy imports it, which takes seconds. Only its transformer plug-ins need that."""
    if "torch" in sys.modules or any(map(find_spec, ("spacy_transformers", "spacy_curated_transformers"))):
        yield
        return
    sys.modules["torch"] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules["torch"]


def load_recogniser(name: str, threads: int | None = None) -> Recogniser:
    if name == RULES:
        with _torch_hidden():
            from .rules import RuleRecogniser

        return RuleRecogniser()
    if name.startswith(HUB_PREFIX):
        return HubRecogniser(name.removeprefix(HUB_PREFIX), threads)
    return SpacyRecogniser(name)


class SpacyRecogniser:
    def __init__(self, name: str) -> None:
        self._annotate = Annotator(
            "--ner", name, f"use --ner rules, or --ner {HUB_PREFIX}NAME for a Hugging Face model"
        )
        pipeline = self._annotate.pipeline
        assigned = {field for part in pipeline.pipe_names for field in pipeline.get_pipe_meta(part).assigns}
        if not assigned & {"doc.ents", "doc.spans"}:
            raise UsageError(f"--ner {name}: this spaCy pipeline finds no entities. Choose one with an ner component.")

    def names(self, text: str, sentences: list[Span]) -> Iterator[Span]:
        def entities(document: Any) -> list[Labelled]:
            return [(name.label_, name.start_char, name.end_char) for name in document.ents]

        found = self._annotate(text, sentences, entities)
        return ((start, end) for label, start, end in found if label not in _NOT_NAMES)


class HubRecogniser:
    # Taggers are trained on single sentences. Given 512 tokens at once, BERT breaks up names and misses others.
    _PASSAGE_CHARACTERS = 500
    _OVERLAP_TOKENS = 64

    def __init__(self, name: str, threads: int | None) -> None:
        import torch
        from transformers import AutoModelForTokenClassification, pipeline

        from coco.store.hub import load_pretrained

        if threads:
            torch.set_num_threads(min(threads, torch.get_num_threads()))
        remedy = "Check the name after hf:, or use --ner rules, which needs no download."
        (model, loading), tokenizer = load_pretrained(
            name, AutoModelForTokenClassification, remedy=remedy, output_loading_info=True
        )
        if loading["missing_keys"]:
            raise UsageError(
                f"--ner {HUB_PREFIX}{name}: this model was not trained to tag entities. "
                f"Choose one that was, such as {HUB_PREFIX}dslim/bert-base-NER."
            )
        # Some tokenizers state no limit, and RoBERTa's kind reserves two of its positions.
        positions = getattr(model.config, "max_position_embeddings", 512)
        if tokenizer.model_max_length > positions:
            tokenizer.model_max_length = positions - 2
        self._pipeline = pipeline(
            "token-classification",
            model=model,
            tokenizer=tokenizer,
            aggregation_strategy="first",
            stride=min(self._OVERLAP_TOKENS, tokenizer.model_max_length // 4),
        )

    def names(self, text: str, sentences: list[Span]) -> Iterator[Span]:
        for start, end in passages(sentences, self._PASSAGE_CHARACTERS):
            for name in self._pipeline(text[start:end]):
                if name["entity_group"] not in _NOT_NAMES:
                    yield start + int(name["start"]), start + int(name["end"])
