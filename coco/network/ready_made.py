"""Someone else's classifier from the Hugging Face hub, as a network."""

from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn.functional import pad

from coco.network.assembly import Assembly
from coco.network.batch import Batch
from coco.network.detector import Heads, Network
from coco.network.encoder import HubTokeniser, input_vectors, positions_of, set_precision
from coco.reading.shapes import Framing
from coco.reading.tokenising import Tokeniser
from coco.store.hub import Pinned, file_of, load_pretrained, read_config, untrained_classifier
from coco.store.ready_made import is_mean_pooled


class HubClassifier(Network):
    """Its labels are pooled into human and all the rest. A `head` is for the mean of a bare encoder's states."""

    def __init__(self, transformer: Any, tokeniser: Tokeniser, human: int, head: nn.Module | None) -> None:
        super().__init__()
        self.transformer, self._tokeniser, self._human = transformer, tokeniser, human
        self.head = head
        # The classifiers on T5 and BART find a text's end by its token, and so refuse vectors.
        self.takes_vectors = not transformer.config.is_encoder_decoder

    def suit_scoring(self, precision: str) -> str:
        set_precision(self.transformer, precision, self._tokeniser)
        return precision

    def _outputs(self, row: Tensor) -> Tensor:  # tokens [1, T] or their vectors [1, T, width] -> [1, labels]
        inputs = {"input_ids" if row.ndim == 2 else "inputs_embeds": row}
        if self.transformer.config.model_type == "longformer":  # It can mark its first token itself only from tokens.
            inputs["global_attention_mask"] = (torch.arange(row.shape[1], device=row.device) == 0).long()[None]
        found = self.transformer(**inputs)
        return self.head(found.last_hidden_state.float().mean(dim=1)) if self.head else found.logits

    def forward(self, batch: Batch) -> Heads:
        # A classifier on a decoder finds a row's last token by the padding id, which it may lack: rows go singly.
        inputs = batch.tokens if batch.presence is None else input_vectors(self.transformer, batch)
        rows = zip(inputs, batch.real.sum(dim=1), strict=True)
        outputs = torch.cat([self._outputs(row[None, :length]) for row, length in rows]).float()
        if outputs.shape[1] == 1:
            outputs = pad(outputs, (1, 0))  # one output is the log odds of 1 against 0
        others = [label for label in range(outputs.shape[1]) if label != self._human]
        logits = torch.stack([outputs[:, self._human], outputs[:, others].logsumexp(dim=1)], dim=1)
        return Heads(logits, logits)


def _own_head(pinned: Pinned, width: int) -> nn.Module:
    head = nn.Linear(width, 1)
    with safe_open(file_of(pinned, "model.safetensors"), "pt") as weights:
        head.load_state_dict({name: weights.get_tensor(f"classifier.{name}") for name in ("weight", "bias")})
    return head


def assemble_classifier(pinned: Pinned, human: int) -> Assembly:
    from transformers import CONFIG_MAPPING, AutoConfig, AutoModel, AutoModelForSequenceClassification

    written = read_config(pinned.name, pinned.revision)[0]
    if names := written.get("id2label"):  # MAGE's are numbers, which transformers no longer accepts.
        written |= {"id2label": {number: str(name) for number, name in names.items()}, "label2id": None}
    if written.get("model_type") not in CONFIG_MAPPING:
        raise untrained_classifier(pinned.name)
    options: dict[str, Any] = {
        "config": AutoConfig.for_model(**written),
        "dtype": torch.float32,
        "output_loading_info": True,
    }
    kind: Any = AutoModelForSequenceClassification
    if is_mean_pooled(written):
        kind, options["key_mapping"] = AutoModel, {r"^model\.": ""}
    (transformer, loading), tokenizer = load_pretrained(pinned.name, kind, pinned.revision, **options)
    if loading["missing_keys"]:
        raise untrained_classifier(pinned.name)
    head = _own_head(pinned, transformer.config.hidden_size) if is_mean_pooled(written) else None
    tokeniser = HubTokeniser(tokenizer, keep_newlines=True)
    framing = Framing.of_classifier(tokeniser, positions_of(transformer))
    network = HubClassifier(transformer, tokeniser, human, head)
    return Assembly(network, framing.collate, tokeniser, framing.window_tokens)
