"""The attribution paper's small networks, over a text's words or their parts of speech."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from torch import nn

from coco.methods.neural import Trained
from coco.methods.protocol import Runtime, Task
from coco.network import words
from coco.network.batch import Collator
from coco.network.detector import Detector
from coco.scoring.folder import ENCODER, carried, within
from coco.text.vocabulary import PADDING, Cutter, Tagger, Vocabulary, cut_words
from coco.text.windows import Tokens
from coco.training.settings import WORD_PRESETS
from coco.training.word_vectors import read_vectors

VOCABULARY_SIZE = 20_000
WORD_WIDTH, TAG_WIDTH = 300, 64
# Tagging is slow, and these few texts hold all the tags.
TAGGED_FOR_VOCABULARY = 200
DROPOUT = 0.5
VECTOR_SPREAD = 0.1


class WordNetwork(Trained):
    reader: ClassVar[type[nn.Module]]
    reads_tags: ClassVar[bool] = False

    def __init__(self, saved: dict[str, Any], cut: Cutter, class_count: int, runtime: Runtime, dropout: float) -> None:
        self._saved, self._cut, self.runtime = saved, cut, runtime
        self._vocabulary, self.window_tokens = Vocabulary(saved["vocabulary"]), saved["window_tokens"]
        self._table = nn.Embedding(len(self._vocabulary), saved["width"])
        nn.init.normal_(self._table.weight, std=VECTOR_SPREAD)
        encoder = words.WordEncoder(self._table, self.reader, self.reads_tags, dropout)
        self.network = Detector(encoder, range(class_count))
        self.collate = Collator([], [], PADDING, sentence_nodes=self.reads_tags)

    def tokenise(self, text: str) -> Tokens:
        return self._vocabulary.tokens(self._cut(text))

    def save(self, folder: Path) -> dict[str, Any]:
        self._save_weights(folder)
        return self._saved | ({"tagger": carried(self._saved["tagger"], folder, ENCODER)} if self.reads_tags else {})

    @classmethod
    def load(cls, folder: Path, saved: dict[str, Any], classes: Sequence[str], runtime: Runtime) -> Self:
        cut = Tagger(within(saved["tagger"], folder, ENCODER)) if cls.reads_tags else cut_words
        method = cls(saved, cut, len(classes), runtime, 0.0)
        method._load(folder)
        return method

    @classmethod
    def fit(cls, task: Task) -> Self:
        from coco.training.devices import start_accelerator

        settings, train = task.settings, task.corpus.train
        cut = Tagger(settings.tagger) if cls.reads_tags else cut_words
        sample = train[:: max(1, len(train) // TAGGED_FOR_VOCABULARY)] if cls.reads_tags else train
        vocabulary = Vocabulary.commonest((cut(example.text.text) for example in sample), VOCABULARY_SIZE)
        given = read_vectors(Path(settings.vectors), vocabulary) if settings.vectors and not cls.reads_tags else {}
        width = next(map(len, given.values()), TAG_WIDTH if cls.reads_tags else WORD_WIDTH)

        accelerator, precision = start_accelerator(settings, task.checkpoint.with_suffix(".logs"))
        precision = "fp32" if precision == "int8" else precision  # only frozen layers have 8 bits, and none are
        settings = replace(settings.with_preset(accelerator.device.type == "cpu", WORD_PRESETS), precision=precision)
        torch.manual_seed(settings.seed)
        saved = {"vocabulary": vocabulary.words, "width": width, "window_tokens": settings.max_tokens}
        saved |= {"tagger": settings.tagger} if cls.reads_tags else {}
        method = cls(saved, cut, len(task.corpus.classes), Runtime(), DROPOUT if settings.dropout else 0.0)
        if given:
            vectors = torch.tensor(list(given.values()))
            # At the scale of the other words' vectors, which the learning rate suits.
            method._table.weight.data[list(given)] = vectors * VECTOR_SPREAD / vectors.square().mean().sqrt()
        method._train(task, settings, accelerator)
        return method


class Embedding(WordNetwork):
    reader = words.Sum


class Gru(WordNetwork):
    reader = words.Gru


class StackedCnn(WordNetwork):
    reader = words.StackedCnn


class ParallelCnn(WordNetwork):
    reader = words.ParallelCnn


class CnnGru(WordNetwork):
    reader = words.CnnGru


class PosCnnLstm(WordNetwork):
    """This and the next are the syntactic networks of Jafariakinabad et al. 2019."""

    reader, reads_tags = words.ParallelCnn, True


class PosLstmLstm(WordNetwork):
    reader, reads_tags = words.AttendingLstm, True
