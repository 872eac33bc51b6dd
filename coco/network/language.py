"""One pass of a causal language model over a window: all that the likelihood methods need to know of its tokens."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import cross_entropy

from coco.errors import UsageError
from coco.network.encoder import FLOATS, HubTokeniser, positions_of
from coco.network.processor import Processor
from coco.store.hub import Pinned, load_pretrained

# A table of [tokens, vocabulary] floats is worked through in slices that fit the processor's cache.
ROWS_AT_ONCE = 16


class Surprise(NamedTuple):
    """For each token. The last two are over the tokens that the reference model expects at that place."""

    log_chance: NDArray[Any]
    rank: NDArray[Any]  # 0 for the likeliest token
    expected: NDArray[Any]  # log chance
    variance: NDArray[Any]  # of the log chance


def load_language_model(pinned: Pinned, model_class: Any, processor: Processor) -> tuple[Any, Any]:
    # 8-bit layers are tuned for encoders, and would blur the small differences that these methods read.
    dtype = FLOATS.get(processor.precision, torch.float32)
    model, tokenizer = load_pretrained(pinned.name, model_class, pinned.revision, "See --llm.", dtype=dtype)
    return model.requires_grad_(False).to(processor.device), tokenizer


class LanguageModel:
    def __init__(self, pinned: Pinned, processor: Processor) -> None:
        from transformers import AutoModelForCausalLM

        self.model, tokenizer = load_language_model(pinned, AutoModelForCausalLM, processor)
        config = self.model.config
        if any(name.endswith("ForMaskedLM") for name in config.architectures or ()):
            raise UsageError(f"--llm {pinned.name} fills gaps and predicts no next word. Choose one such as gpt2.")
        self.tokeniser, self._device = HubTokeniser(tokenizer), processor.device
        # The first token needs something to follow.
        self._start = next(each for each in (tokenizer.bos_token_id, tokenizer.eos_token_id, 0) if each is not None)
        self.longest_window = positions_of(self.model)

    @torch.no_grad()
    def logits(self, ids: Sequence[int]) -> Tensor:  # [tokens, vocabulary]: row t is the forecast of token t
        inputs = torch.tensor([[self._start, *ids[:-1]]], device=self._device)
        return self.model(input_ids=inputs, use_cache=False).logits[0, :, : len(self.tokeniser.pretrained)]

    def surprise(self, ids: Sequence[int], reference: "LanguageModel | None" = None) -> Surprise:
        """Without a `reference`, the model is its own."""
        own = self.logits(ids)
        other = reference.logits(ids) if reference else own
        tokens, parts = torch.tensor(ids, device=self._device)[:, None], []
        for rows, others, chosen in zip(*(each.split(ROWS_AT_ONCE) for each in (own, other, tokens)), strict=True):
            logs = rows.float().log_softmax(dim=-1)
            weighted = others.float().softmax(dim=-1) * logs
            found, expected = logs.gather(1, chosen), weighted.sum(dim=-1)
            variance = (weighted * logs).sum(dim=-1) - expected**2
            parts.append(torch.stack([found[:, 0], (logs > found).sum(dim=-1), expected, variance.clamp_min(0)]))
        return Surprise(*np.array(torch.cat(parts, dim=1).cpu().numpy(), np.float64))

    def mean_log_chance(self, ids: Sequence[int]) -> float:
        return -cross_entropy(self.logits(ids).float(), torch.tensor(ids, device=self._device)).item()
