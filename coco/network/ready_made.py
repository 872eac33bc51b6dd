"""Someone else's classifier from the Hugging Face hub, as a network."""

from typing import Any

import torch
from torch.nn.functional import pad

from coco.network.assembly import Assembly
from coco.network.batch import Batch
from coco.network.detector import Heads, Network
from coco.network.encoder import HubTokeniser, input_vectors, positions_of, set_precision
from coco.reading.shapes import Framing
from coco.reading.tokenising import Tokeniser
from coco.store.hub import Pinned, load_pretrained, untrained_classifier


class HubClassifier(Network):
    """Its labels are pooled into human and all the rest."""

    def __init__(self, transformer: Any, tokeniser: Tokeniser, human: int) -> None:
        super().__init__()
        self.transformer, self._tokeniser, self._human = transformer, tokeniser, human

    def suit_scoring(self, precision: str) -> str:
        set_precision(self.transformer, precision, self._tokeniser)
        return precision

    def forward(self, batch: Batch) -> Heads:
        # A classifier on a decoder finds a row's last token by the padding id, which it may lack: rows go singly.
        rows = zip(input_vectors(self.transformer, batch), batch.real.sum(dim=1), strict=True)
        outputs = torch.cat([self.transformer(inputs_embeds=row[None, :length]).logits for row, length in rows]).float()
        if outputs.shape[1] == 1:
            outputs = pad(outputs, (1, 0))  # one output is the log odds of 1 against 0
        others = [label for label in range(outputs.shape[1]) if label != self._human]
        logits = torch.stack([outputs[:, self._human], outputs[:, others].logsumexp(dim=1)], dim=1)
        return Heads(logits, logits)


def assemble_classifier(pinned: Pinned, human: int) -> Assembly:
    from transformers import AutoModelForSequenceClassification

    (transformer, loading), tokenizer = load_pretrained(
        pinned.name, AutoModelForSequenceClassification, pinned.revision, dtype=torch.float32, output_loading_info=True
    )
    if loading["missing_keys"]:
        raise untrained_classifier(pinned.name)
    tokeniser = HubTokeniser(tokenizer, keep_newlines=True)
    framing = Framing.of_classifier(tokeniser, positions_of(transformer))
    return Assembly(HubClassifier(transformer, tokeniser, human), framing.collate, tokeniser, framing.window_tokens)
