"""Ways to tell classes of text apart, behind one protocol. A method's module is imported only when it is used."""

from importlib import import_module
from typing import Any, NamedTuple

from coco.errors import UsageError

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


class Listing(NamedTuple):
    module: str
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
    "coco": Listing("encoders", _COCO, "The default: an encoder, a coherence graph and a contrastive loss."),
    "plain": Listing("encoders", _ENCODER, "The encoder alone, with cross-entropy: RoBERTa, GPT-2, XLNet."),
    "coco-sentence-nodes": Listing("encoders", _GRAPH, "The encoder, and a graph of sentences."),
    "coco-coherence": Listing("encoders", _GRAPH, "coco without its LSTM and contrastive loss."),
    "coco-lstm": Listing("encoders", _GRAPH, "coco without a contrastive loss."),
    "coco-graph": Listing("encoders", _GRAPH, "coco-lstm without the text vector: the graph's branch alone."),
    "coco-scl": Listing("encoders", _COCO, "coco with the ordinary supervised contrastive loss."),
    "ce-scl": Listing("encoders", _CONTRAST, "The encoder, with a contrastive loss within each batch."),
    "dualcl": Listing("encoders", _CONTRAST, "Reads the class names with the text, and contrasts the two."),
    "gltr": Listing("likelihood", _LLM, "How many tokens are in a language model's top 10, 100 and 1,000."),
    "detectgpt": Listing("likelihood", (*_LLM, "perturbations"), "How likelihood falls as T5 rewords a text."),
    "fast-detectgpt": Listing("likelihood", _LLM, "Likelihood against that of the model's own choices."),
    "binoculars": Listing("likelihood", _LLM, "Perplexity against the cross-perplexity of two models."),
    "embedding": Listing("words", _WORDS, "The sum of word vectors."),
    "gru": Listing("words", _WORDS, "A GRU over word vectors."),
    "stacked-cnn": Listing("words", _WORDS, "Six convolutions in a stack, over word vectors."),
    "parallel-cnn": Listing("words", _WORDS, "Four convolutions side by side, over word vectors."),
    "cnn-gru": Listing("words", _WORDS, "Two convolutions and a GRU, over word vectors."),
    "pos-cnn-lstm": Listing("words", _TAGS, "Convolutions over each sentence's tags, then an LSTM."),
    "pos-lstm-lstm": Listing("words", _TAGS, "An LSTM over each sentence's tags, then another."),
    "bayes": Listing("style", (), "Naive Bayes on style features."),
    "tree": Listing("style", (), "A decision tree on style features."),
    "svm": Listing("style", (), "A support vector machine with a Gaussian kernel, on style features."),
    "forest": Listing("style", (), "A random forest on style features."),
    "ngrams": Listing("ngrams", _NGRAMS, "A linear model on n-grams of words and word forms, as in fast."),
    "word-svm": Listing("ngrams", _NGRAMS, "A linear support vector machine on runs of 1 to 3 words."),
    "char-svm": Listing("ngrams", _NGRAMS, "A linear support vector machine on runs of 3 to 5 characters."),
    "lda": Listing("topics", (), "Twenty topics: a check of how far the subject alone gives the class away."),
}
# What `-m hf:NAME` runs. It is never trained.
READY_MADE = Listing("ready_made", (), "A classifier from the Hugging Face hub.")


def listing_of(name: str) -> Listing:
    if listing := READY_MADE if name == "hf" else METHODS.get(name):
        return listing
    raise UsageError(f"this version of coco has no method {name!r}. See coco-train --list-methods, or upgrade.")


def idle_options(name: str) -> set[str]:
    """The settings that other methods read and this one does not."""
    return {option for listing in METHODS.values() for option in listing.options} - {*METHODS[name].options}


def family_of(name: str) -> Any:
    """The method's module. It has `load(folder, placement)`, which gives a `reading.protocol.Method`, and
    `fit(assignment, draft)`, which writes the weights into `draft` and returns what `coco.json` keeps as `saved`."""
    return import_module(f"coco.methods.{listing_of(name).module}")
