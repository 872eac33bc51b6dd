"""The three kinds of entity recogniser. Each loads its library only when it is chosen."""

from collections.abc import Iterator
from typing import Protocol

from coco.errors import UsageError
from coco.text.sentences import passages

from .document import Span
from .settings import HUB_PREFIX

# The graph's nodes are names. These are the labels that OntoNotes has for other things.
_NOT_NAMES = frozenset({"CARDINAL", "DATE", "MONEY", "ORDINAL", "PERCENT", "QUANTITY", "TIME"})


class Recogniser(Protocol):
    def names(self, text: str, sentences: list[Span]) -> Iterator[Span]:
        """The spans of the names in a normalised text. Texts go one at a time, so that none affects another."""
        ...


def load_recogniser(name: str, threads: int | None = None) -> Recogniser:
    if name == "rules":
        from .rules import RuleRecogniser

        return RuleRecogniser()
    if name.startswith(HUB_PREFIX):
        return HubRecogniser(name.removeprefix(HUB_PREFIX), threads)
    return SpacyRecogniser(name)


class SpacyRecogniser:
    def __init__(self, name: str) -> None:
        import spacy

        try:
            self._pipeline = spacy.load(name)
        except (OSError, ValueError, ImportError, AttributeError) as error:
            raise UsageError(
                f"--ner {name}: spaCy cannot load such a pipeline. Install it (python -m spacy download {name}), "
                f"or use --ner rules, or --ner {HUB_PREFIX}NAME for a Hugging Face model. spaCy said: {error}"
            ) from error
        assigns = {part: self._pipeline.get_pipe_meta(part).assigns for part in self._pipeline.pipe_names}
        if not any({"doc.ents", "doc.spans"}.intersection(fields) for fields in assigns.values()):
            raise UsageError(f"--ner {name}: this spaCy pipeline finds no entities. Choose one with an ner component.")

    def names(self, text: str, sentences: list[Span]) -> Iterator[Span]:
        for start, end in passages(sentences):
            with self._pipeline.memory_zone():  # or the vocabulary keeps every word that it has seen
                found = self._pipeline(text[start:end]).ents
                spans = [(name.start_char, name.end_char) for name in found if name.label_ not in _NOT_NAMES]
            yield from ((start + first, start + last) for first, last in spans)


class HubRecogniser:
    # Taggers are trained on single sentences. Given 512 tokens at once, BERT breaks up names and misses others.
    _PASSAGE_CHARACTERS = 500
    _OVERLAP_TOKENS = 64

    def __init__(self, name: str, threads: int | None) -> None:
        import torch
        from transformers import AutoModelForTokenClassification, pipeline

        from coco.hub import load_pretrained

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
