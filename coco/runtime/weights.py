"""An encoder of BERT's build as its configuration and weights, with what was trained laid over the pretrained ones."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coco.reading.shapes import LORA_SCALE
from coco.store.encoders import CONFIG, TENSORS
from coco.store.tensors import Tensors, mapped

WORDS = "embeddings.word_embeddings.weight"
# Other names for the same parts, each with BERT's.
_RENAMED = {
    "LayerNorm.gamma": "LayerNorm.weight",
    "LayerNorm.beta": "LayerNorm.bias",
    "transformer.layer.": "encoder.layer.",
    ".q_lin.": ".self.query.",
    ".k_lin.": ".self.key.",
    ".v_lin.": ".self.value.",
    ".out_lin.": ".output.dense.",
    ".sa_layer_norm.": ".attention.output.LayerNorm.",
    ".ffn.lin1.": ".intermediate.dense.",
    ".ffn.lin2.": ".output.dense.",
    ".output_layer_norm.": ".output.LayerNorm.",
}


def _as_in_bert(tensors: Tensors) -> Tensors:
    def renamed(name: str) -> str:
        for other, berts in _RENAMED.items():
            name = name.replace(other, berts)
        first, _, rest = name.partition(".")
        return rest if first in ("bert", "distilbert", "roberta") else name

    return {renamed(name): tensor for name, tensor in tensors.items()}


class Weights:
    """`trained` has whole tensors or LoRA's pairs, by their names within the transformer."""

    def __init__(self, folder: Path, layers: int | None, trained: Tensors) -> None:
        self.config = config = json.loads((folder / CONFIG).read_bytes())
        trained = _as_in_bert(trained)
        self._tensors = _as_in_bert(mapped(folder / TENSORS)) | trained
        self.trained_layers = {int(name.split(".")[2]) for name in trained if name.startswith("encoder.layer.")}
        self.layers: int = layers or config.get("num_hidden_layers") or config["n_layers"]
        self.heads: int = config.get("num_attention_heads") or config["n_heads"]
        self.epsilon: float = config.get("layer_norm_eps", 1e-12)
        # RoBERTa counts its positions from just past the padding id.
        self._first_position = 0 if config["model_type"] in ("bert", "distilbert") else config["pad_token_id"] + 1

    @property
    def are_supported(self) -> bool:
        """False for the rare variants: other activations or positions, a decoder, weights in bf16."""
        config = self.config
        return (
            config.get("hidden_act", config.get("activation", "gelu")) == "gelu"
            and config.get("position_embedding_type", "absolute") == "absolute"
            and not config.get("is_decoder")
            and WORDS in self
        )

    def __contains__(self, name: str) -> bool:
        return name in self._tensors

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        tensor = np.asarray(self._tensors[name], np.float32)
        down, up = (name.replace(".weight", f".lora_{half}.default.weight") for half in "AB")
        return tensor + LORA_SCALE * self[up] @ self[down] if down != name and down in self else tensor

    @property
    def width(self) -> int:
        return self._tensors[WORDS].shape[1]

    @property
    def positions(self) -> int:
        """How many tokens it can take."""
        return len(self._position_vectors)

    @property
    def _position_vectors(self) -> NDArray[Any]:
        return self._tensors["embeddings.position_embeddings.weight"][self._first_position :]

    def embedded(self, ids: NDArray[np.integer]) -> NDArray[np.float32]:  # [T] -> [T, width]
        """The tables stay in their file, so that only the rows of words that occur take memory."""
        vectors = np.asarray(self._tensors[WORDS][ids], np.float32)
        if (types := self._tensors.get("embeddings.token_type_embeddings.weight")) is not None:
            vectors += types[0]
        vectors += self._position_vectors[: len(ids)]
        return vectors
