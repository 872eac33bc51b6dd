"""Someone else's classifier from the Hugging Face hub, run on the text as it came."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import torch
from torch.nn.functional import pad

from coco.hub import Pinned, load_pretrained, untrained_classifier
from coco.methods.neural import Neural
from coco.methods.protocol import Runtime
from coco.network.batch import Batch, Collator
from coco.network.detector import Heads, Network
from coco.network.encoder import Tokeniser, input_vectors, longest_window, set_precision
from coco.network.hardware import choose_device
from coco.text.windows import Tokens

WINDOW_TOKENS = 512


class HubClassifier(Network):
    """Its labels are pooled into human and all the rest."""

    def __init__(self, transformer: Any, human: int) -> None:
        super().__init__()
        self.transformer, self._human = transformer, human

    def forward(self, batch: Batch) -> Heads:
        # A classifier on a decoder finds a row's last token by the padding id, which it may lack: rows go singly.
        rows = zip(input_vectors(self.transformer, batch), batch.real.sum(dim=1), strict=True)
        outputs = torch.cat([self.transformer(inputs_embeds=row[None, :length]).logits for row, length in rows]).float()
        if outputs.shape[1] == 1:
            outputs = pad(outputs, (1, 0))  # one output is the log odds of 1 against 0
        others = [label for label in range(outputs.shape[1]) if label != self._human]
        logits = torch.stack([outputs[:, self._human], outputs[:, others].logsumexp(dim=1)], dim=1)
        return Heads(logits, logits)


class ReadyMade(Neural):
    network: HubClassifier

    def __init__(self, pinned: Pinned, human: int, runtime: Runtime) -> None:
        from transformers import AutoModelForSequenceClassification

        # Its makers' figures are for full precision, so less is used only on request.
        self.runtime = replace(runtime, precision="fp32") if runtime.precision == "auto" else runtime
        (transformer, loading), tokenizer = load_pretrained(
            pinned.name,
            AutoModelForSequenceClassification,
            pinned.revision,
            dtype=torch.float32,
            output_loading_info=True,
        )
        if loading["missing_keys"]:
            raise untrained_classifier(pinned.name)
        self._tokeniser = tokeniser = Tokeniser(tokenizer, keep_newlines=True)
        self.network = HubClassifier(transformer, human)
        self.collate = Collator(tokeniser.prefix, tokeniser.suffix, tokeniser.padding)
        self.window_tokens = min(WINDOW_TOKENS, longest_window(transformer, self.collate) or WINDOW_TOKENS)

    def tokenise(self, text: str) -> Tokens:
        return self._tokeniser(text)

    def _suit_scoring(self, precision: str) -> None:
        transformer = self.network.transformer.requires_grad_(False)
        set_precision(transformer, precision, self._tokeniser)

    @classmethod
    def load(cls, folder: Path, saved: dict[str, Any], classes: Sequence[str], runtime: Runtime) -> Self:
        choose_device(runtime.device)  # a wrong name is told before the download
        method = cls(Pinned(**saved["classifier"]).within(folder), saved["human_label"], runtime)
        method._processor  # noqa: B018  (loading, and not the first text, pays for it)
        return method
