"""Slightly reworded copies of a text, made by letting T5 fill gaps (DetectGPT's perturbations)."""

import hashlib
import re
from itertools import pairwise

import numpy as np
import torch

from coco.errors import UsageError
from coco.network.language import load_language_model
from coco.network.processor import Processor
from coco.store.hub import Pinned

# The paper's settings: gaps of two words, never touching, over about 15% of the text.
GAP_WORDS = 2
GAP_SHARE = 0.15
TOKENS_PER_GAP = 6
# The authors leave transformers' default in force. From T5's whole tail come words that no text would have.
TOP_K = 50
# T5 has 100 marks for gaps, and small ones lose count of them long before that.
WORDS_AT_ONCE = 100
_MARK = re.compile(r"<extra_id_(\d+)>")


class Infiller:
    def __init__(self, pinned: Pinned, processor: Processor, top_k: int | None) -> None:
        from transformers import AutoModelForSeq2SeqLM

        self.model, self.tokenizer = load_language_model(pinned, AutoModelForSeq2SeqLM, processor)
        if "<extra_id_0>" not in self.tokenizer.get_vocab():
            raise UsageError(f"--llm {pinned.name} has no marks for gaps. Choose a T5, such as t5-small.")
        self._device, self._top_k = processor.device, top_k

    def reworded(self, text: str, count: int) -> list[str]:
        """The random choices follow from the text, so that it always gets the same copies."""
        random = np.random.default_rng(list(hashlib.sha256(text.encode(errors="replace")).digest()))
        words = text.split()
        copies: list[list[str]] = [[] for _ in range(count)]
        for part in np.array_split(np.arange(len(words)), -(-len(words) // WORDS_AT_ONCE)):
            gapped = [_with_gaps([words[index] for index in part], random) for _ in copies]
            prompts = [" ".join(_prompt(pieces)) for pieces in gapped]
            fills = self._fills(prompts, len(gapped[0]) // 2, random)
            for copy, pieces, filled in zip(copies, gapped, fills, strict=True):
                # A gap that T5 leaves out keeps its own words.
                copy += [filled.get(n // 2) or piece if n % 2 else piece for n, piece in enumerate(pieces)]
        return [" ".join(filter(None, copy)) for copy in copies]

    def _fills(self, prompts: list[str], gaps: int, random: np.random.Generator) -> list[dict[int, str]]:
        def sample(_: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
            """Greedy decoding after this is sampling, without the random state that all threads share."""
            if self._top_k:
                least = logits.topk(min(self._top_k, logits.shape[-1])).values[:, -1:]
                logits = logits.masked_fill(logits < least, -torch.inf)
            uniform = torch.from_numpy(random.random(logits.shape, np.float32)).to(logits.device)
            return logits - (-uniform.clamp_min(1e-12).log()).log()

        inputs = self.tokenizer(prompts, return_tensors="pt", padding=True).to(self._device)
        limit = TOKENS_PER_GAP * gaps + 1
        answers = self.model.generate(**inputs, max_new_tokens=limit, do_sample=False, logits_processor=[sample])
        dropped = {self.tokenizer.pad_token_id, self.tokenizer.eos_token_id, self.tokenizer.unk_token_id}
        fills = []
        for answer in answers.tolist():
            parts = _MARK.split(self.tokenizer.decode([token for token in answer if token not in dropped]))
            # What follows the last mark is cut off or is no fill.
            fills.append({int(mark): fill.strip() for mark, fill in zip(parts[1:-2:2], parts[2:-1:2], strict=True)})
        return fills


def _with_gaps(words: list[str], random: np.random.Generator) -> list[str]:
    """Pieces of text, of which every second one is a gap."""
    count = max(1, round(len(words) * GAP_SHARE / GAP_WORDS))
    places = max(count, len(words) - count * GAP_WORDS + 1)
    starts = np.sort(random.choice(places, count, replace=False)) + np.arange(count) * GAP_WORDS
    cuts = [0, *(cut for start in starts.tolist() for cut in (start, start + GAP_WORDS)), len(words)]
    return [" ".join(words[start:end]) for start, end in pairwise(cuts)]


def _prompt(pieces: list[str]) -> list[str]:
    """A mark that the text itself holds is defused."""
    return [f"<extra_id_{n // 2}>" if n % 2 else piece.replace("<", "< ") for n, piece in enumerate(pieces)]
