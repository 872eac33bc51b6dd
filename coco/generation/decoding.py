"""The two costs of a decoding step that batching does not share out: drawing tokens, and extending the cache.

transformers has both, but its top-p sorts the vocabulary and draws all rows from one generator, so that a text would
depend on its batch, and its cache is copied whole at every step.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers.cache_utils import DynamicCache, DynamicLayer

from .backend import Sampling

SPARE_TOKENS = 64


def sample_tokens(logits: Tensor, randoms: Sequence[torch.Generator], sampling: Sampling) -> Tensor:
    """Nucleus sampling without a sort, each row from its own generator: [rows, vocabulary] to [rows].

    The tokens race, each with an exponential time divided by its probability, and the first one inside the
    nucleus wins. Unlike a search of cumulative sums, this is all but blind to rounding, which varies with the batch.
    """
    temperature = 1.0 if sampling.temperature is None else sampling.temperature
    if temperature == 0:
        return logits.argmax(1)
    scaled = (logits.float() - logits.amax(1, keepdim=True)) / max(temperature, 1e-30)
    chosen = []
    for chances, random in zip(scaled.softmax(1), randoms, strict=True):
        speeds = chances / torch.rand(len(chances), generator=random, device=chances.device).log_().neg_()
        while True:
            token = speeds.argmax()
            likelier = chances > chances[token]
            if (chances * likelier).sum() < (sampling.top_p or 1) or not likelier.any():
                break
            speeds = torch.where(likelier, speeds, -1)
        chosen.append(token)
    return torch.stack(chosen)


class GrowingLayer(DynamicLayer):
    """Writes keys and values into spare room, where DynamicLayer copies all of them at every step."""

    stores: list[Tensor]  # keys and values: [rows, heads, capacity, width]

    def update(self, key_states: Tensor, value_states: Tensor, *args: Any, **kwargs: Any) -> tuple[Tensor, Tensor]:
        states = (key_states, value_states)
        start = self.get_seq_length()
        end = start + key_states.shape[2]
        if not self.is_initialized:
            self.lazy_initialization(*states)
            self.stores = [state[:, :, :0] for state in states]
        for index, state in enumerate(states):
            store = self.stores[index]
            if end > store.shape[2]:
                self.stores[index] = state.new_empty(*state.shape[:2], end + SPARE_TOKENS, state.shape[3])
                self.stores[index][:, :, :start] = store[:, :, :start]
            self.stores[index][:, :, start:end] = state
        return self._expose(end)

    def reorder_cache(self, beam_idx: Tensor) -> None:
        """Keep these rows, given in rising order, by moving them up in place."""
        length = self.get_seq_length()
        for new, old in enumerate(beam_idx.tolist()):
            if new != old:
                for store in self.stores:
                    store[new, :, :length] = store[old, :, :length]
        self.stores = [store[: len(beam_idx)] for store in self.stores]
        self._expose(length)

    def _expose(self, length: int) -> tuple[Tensor, Tensor]:
        self.keys, self.values = keys, values = [store[:, :, :length] for store in self.stores]
        return keys, values


def growing_cache(config: Any) -> DynamicCache:
    cache = DynamicCache(config=config)
    cache.layers = [GrowingLayer() if type(layer) is DynamicLayer else layer for layer in cache.layers]
    return cache
