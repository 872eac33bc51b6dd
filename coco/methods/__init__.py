"""Ways to tell classes of text apart, behind one protocol. A method's module is imported only when it is used."""

from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

from coco.errors import UsageError

if TYPE_CHECKING:
    from coco.methods.protocol import Method

_LOOP = (
    *("preset", "epochs", "minutes", "epoch_size", "valid_size", "patience", "batch_size", "schedule", "log_with"),
    *("learning_rate", "head_learning_rate", "weight_decay", "dropout", "min_tokens", "max_tokens", "augment", "mine"),
)
_ENCODER = (*_LOOP, "start_from", "encoder", "revision", "layers", "frozen_layers", "lora_rank", "pooling", "splice")
_GRAPH = (*_ENCODER, "ner", "inner")
_COCO = (*_GRAPH, "alpha", "tau", "centre", "momentum", "keys_per_step", "bank_size")
_CONTRAST = (*_ENCODER, "alpha", "tau", "centre")
_WORDS, _TAGS = (*_LOOP, "vectors"), (*_LOOP, "tagger")
_LLM, _NGRAMS = ("llm", "max_tokens"), ("max_tokens", "augment", "mine")


class Entry(NamedTuple):
    place: str  # module.Class
    options: tuple[str, ...]  # those that it reads, of the settings that not every method does
    summary: str

    @property
    def in_loop(self) -> bool:
        return "epochs" in self.options

    @property
    def is_quick(self) -> bool:
        """It scores hundreds of texts a second."""
        return not (self.in_loop or "llm" in self.options or self is READY_MADE)


# These names are in users' scripts and model folders, and are kept for good.
METHODS = {
    "coco": Entry("coco.Coco", _COCO, "The default: an encoder, a coherence graph and a contrastive loss."),
    "plain": Entry("ablations.Plain", _ENCODER, "The encoder alone, with cross-entropy: RoBERTa, GPT-2, XLNet."),
    "coco-sentence-nodes": Entry("ablations.SentenceNodes", _GRAPH, "The encoder, and a graph of sentences."),
    "coco-coherence": Entry("ablations.MeanOfSentences", _GRAPH, "coco without its LSTM and contrastive loss."),
    "coco-lstm": Entry("ablations.Lstm", _GRAPH, "coco without a contrastive loss."),
    "coco-scl": Entry("ablations.Scl", _COCO, "coco with the ordinary supervised contrastive loss."),
    "ce-scl": Entry("ablations.CeScl", _CONTRAST, "The encoder, with a contrastive loss within each batch."),
    "dualcl": Entry("ablations.DualCl", _CONTRAST, "Reads the class names with the text, and contrasts the two."),
    "gltr": Entry("likelihood.Gltr", _LLM, "How many tokens are in a language model's top 10, 100 and 1,000."),
    "detectgpt": Entry("likelihood.DetectGpt", (*_LLM, "perturbations"), "How likelihood falls as T5 rewords a text."),
    "fast-detectgpt": Entry("likelihood.FastDetectGpt", _LLM, "Likelihood against that of the model's own choices."),
    "binoculars": Entry("likelihood.Binoculars", _LLM, "Perplexity against the cross-perplexity of two models."),
    "embedding": Entry("words.Embedding", _WORDS, "The sum of word vectors."),
    "gru": Entry("words.Gru", _WORDS, "A GRU over word vectors."),
    "stacked-cnn": Entry("words.StackedCnn", _WORDS, "Six convolutions in a stack, over word vectors."),
    "parallel-cnn": Entry("words.ParallelCnn", _WORDS, "Four convolutions side by side, over word vectors."),
    "cnn-gru": Entry("words.CnnGru", _WORDS, "Two convolutions and a GRU, over word vectors."),
    "pos-cnn-lstm": Entry("words.PosCnnLstm", _TAGS, "Convolutions over each sentence's tags, then an LSTM."),
    "pos-lstm-lstm": Entry("words.PosLstmLstm", _TAGS, "An LSTM over each sentence's tags, then another."),
    "bayes": Entry("style.Bayes", (), "Naive Bayes on style features."),
    "tree": Entry("style.Tree", (), "A decision tree on style features."),
    "svm": Entry("style.Svm", (), "A support vector machine with a Gaussian kernel, on style features."),
    "forest": Entry("style.Forest", (), "A random forest on style features."),
    "ngrams": Entry("ngrams.Ngrams", _NGRAMS, "A linear model on n-grams of words and word forms, as in fast."),
    "word-svm": Entry("ngrams.WordSvm", _NGRAMS, "A linear support vector machine on runs of 1 to 3 words."),
    "char-svm": Entry("ngrams.CharSvm", _NGRAMS, "A linear support vector machine on runs of 3 to 5 characters."),
    "lda": Entry("topics.Lda", (), "Twenty topics: a check of how far the subject alone gives the class away."),
}
# What `-m hf:NAME` runs. It is never trained.
READY_MADE = Entry("ready_made.ReadyMade", (), "A classifier from the Hugging Face hub.")


def entry_of(name: str) -> Entry:
    if entry := READY_MADE if name == "hf" else METHODS.get(name):
        return entry
    raise UsageError(f"this version of coco has no method {name!r}. See coco-train --list-methods, or upgrade.")


def method_class(name: str) -> "type[Method]":
    module, _, member = entry_of(name).place.partition(".")
    return getattr(import_module(f"coco.methods.{module}"), member)
