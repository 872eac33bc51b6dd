"""The attribution paper's small networks, over a text's words or their parts of speech."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import nn

from coco.network import words
from coco.network.assembly import Assembly
from coco.network.detector import Detector
from coco.network.processor import Processor
from coco.network.scorer import NetworkScorer
from coco.reading.batches import Collator
from coco.reading.protocol import Method, Placement
from coco.store.folder import ENCODER, WEIGHTS, ModelFolder, carried, within
from coco.text.vocabulary import PADDING, Cutter, Tagger, Vocabulary, cut_words

if TYPE_CHECKING:
    from coco.training.assignment import Assignment

READERS: dict[str, type[nn.Module]] = {
    "embedding": words.Sum,
    "gru": words.Gru,
    "stacked-cnn": words.StackedCnn,
    "parallel-cnn": words.ParallelCnn,
    "cnn-gru": words.CnnGru,
    # The syntactic networks of Jafariakinabad et al. 2019, which read tags.
    "pos-cnn-lstm": words.ParallelCnn,
    "pos-lstm-lstm": words.AttendingLstm,
}
VOCABULARY_SIZE = 20_000
WORD_WIDTH, TAG_WIDTH = 300, 64
# Tagging is slow, and these few texts hold all the tags.
TAGGED_FOR_VOCABULARY = 200
DROPOUT = 0.5
VECTOR_SPREAD = 0.1


def _assemble(method: str, saved: dict[str, Any], cut: Cutter, class_count: int, dropout: float) -> Assembly:
    vocabulary, reads_tags = Vocabulary(saved["vocabulary"]), "tagger" in saved
    table = nn.Embedding(len(vocabulary), saved["width"])
    nn.init.normal_(table.weight, std=VECTOR_SPREAD)
    network = Detector(words.WordEncoder(table, READERS[method], reads_tags, dropout), range(class_count))
    collate = Collator([], [], PADDING, sentence_nodes=reads_tags)
    return Assembly(network, collate, lambda text: vocabulary.tokens(cut(text)), saved["window_tokens"])


def load(folder: ModelFolder, placement: Placement) -> Method:
    saved = folder.saved
    cut = Tagger(within(saved["tagger"], folder.path, ENCODER)) if "tagger" in saved else cut_words
    assembly = _assemble(folder.method, saved, cut, len(folder.classes), 0.0)
    assembly.network.load(folder.path / WEIGHTS)
    return NetworkScorer(assembly, Processor(placement))


def fit(assignment: "Assignment", draft: Path) -> dict[str, Any]:
    from coco.training.devices import tiny_numbers_as_zero

    with tiny_numbers_as_zero():  # first of all, since torch's threads take the mode over only as they start
        return _fit(assignment, draft)


def _fit(assignment: "Assignment", draft: Path) -> dict[str, Any]:
    from coco.training.devices import start_accelerator
    from coco.training.loop import Loop
    from coco.training.settings import WORD_PRESETS
    from coco.training.word_vectors import read_vectors

    settings, train = assignment.settings, assignment.corpus.train
    reads_tags = settings.method.startswith("pos-")
    cut = Tagger(settings.tagger) if reads_tags else cut_words
    sample = train[:: max(1, len(train) // TAGGED_FOR_VOCABULARY)] if reads_tags else train
    vocabulary = Vocabulary.commonest((cut(example.text.text) for example in sample), VOCABULARY_SIZE)
    given = read_vectors(Path(settings.vectors), vocabulary) if settings.vectors and not reads_tags else {}
    width = next(map(len, given.values()), TAG_WIDTH if reads_tags else WORD_WIDTH)

    accelerator, precision = start_accelerator(settings, assignment.workshop.with_suffix(".logs"))
    precision = "fp32" if precision == "int8" else precision  # only frozen layers have 8 bits, and none are
    settings = replace(settings.with_preset(accelerator.device.type == "cpu", WORD_PRESETS), precision=precision)
    torch.manual_seed(settings.seed)
    saved = {"vocabulary": vocabulary.words, "width": width, "window_tokens": settings.max_tokens}
    saved |= {"tagger": carried(settings.tagger, draft, ENCODER)} if reads_tags else {}
    dropout = DROPOUT if settings.dropout else 0.0
    assembly = _assemble(settings.method, saved, cut, len(assignment.corpus.classes), dropout)
    if given:
        vectors = torch.tensor(list(given.values()))
        # At the scale of the other words' vectors, which the learning rate suits.
        assembly.network.encoder.text.weight.data[list(given)] = (
            vectors * VECTOR_SPREAD / vectors.square().mean().sqrt()
        )
    Loop(assembly, "cross-entropy", assignment, settings, accelerator).run()
    assembly.network.save(draft / WEIGHTS)
    return saved
