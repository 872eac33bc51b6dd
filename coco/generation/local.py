"""A causal language model run in this process, many texts at a time."""

import inspect
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import torch
import transformers
from transformers import AutoModelForCausalLM, AutoTokenizer

from ..errors import CocoError, RecordError, UsageError
from ..network.hardware import choose_device, lacks_bf16
from ..store.hub import cached_first, load_config, load_pretrained
from .backend import Advance, Reply, Request, Sampling, Usage, unwatched
from .cleaning import without_reasoning
from .decoding import growing_cache, sample_tokens

DEFAULT_TOP_P = 0.95
HOW_TO_NAME = "--llm takes a folder or a name on the Hugging Face hub. For a model on a server, add --base-url."
CACHE_ARGUMENTS = {"cache", "past_key_values"}  # transformers renamed it within version 5
STEPS_BETWEEN_WORD_COUNTS = 4
USER_TEXT = "\ue000"  # stands in for the prompt while the chat template is rendered

log = logging.getLogger(__name__)


@dataclass
class Draft:
    """A reply that is being written."""

    request: Request
    prompt: list[int]
    random: torch.Generator
    written: list[int] = field(default_factory=list)
    ended: bool = False  # by the model's own choice
    finished: bool = False


class LocalModel:
    """The weights are loaded at the first request, so that a dry run needs only the tokenizer."""

    def __init__(
        self, name: str, sampling: Sampling, batch_size: int, advance: Advance = unwatched, device: str = "auto"
    ) -> None:
        transformers.logging.set_verbosity_error()
        self.name = name
        self.sampling = replace(sampling.with_temperature(), top_p=sampling.top_p or DEFAULT_TOP_P)
        self.batch_size = batch_size
        self.advance = advance
        self.usage = Usage()
        self.failure: CocoError | None = None
        self.device = choose_device(device)
        self.tokenizer: Any = cached_first(
            name,
            lambda cached: AutoTokenizer.from_pretrained(name, local_files_only=cached, trust_remote_code=False),
            HOW_TO_NAME,
        )
        self.follows_instructions = bool(self.tokenizer.chat_template)

    @cached_property
    def model(self) -> Any:
        # In half precision, rounding that varies with the batch would change which words are drawn.
        dtype = torch.float32 if self.device.type == "cpu" else "auto"
        if lacks_bf16(self.device) and load_config(self.name)[0].dtype == torch.bfloat16:
            dtype = torch.float32  # such a model may overflow in fp16
        model, self.tokenizer = load_pretrained(self.name, AutoModelForCausalLM, remedy=HOW_TO_NAME, dtype=dtype)
        if type(model.config) in transformers.MODEL_FOR_MASKED_LM_MAPPING:
            raise UsageError(f"{self.name} fills in gaps and cannot write a text. Give a causal model, such as gpt2.")
        if not CACHE_ARGUMENTS & inspect.signature(model.forward).parameters.keys():
            raise UsageError(f"{self.name} cannot be run in batches here. Put it behind a server and use --base-url.")
        try:
            return model.to(self.device)
        except torch.OutOfMemoryError as error:
            raise self._too_large() from error

    @cached_property
    def context(self) -> int:
        return getattr(self.model.config.get_text_config(), "max_position_embeddings", None) or 2048

    @cached_property
    def end_tokens(self) -> list[int]:
        configured = self.model.generation_config.eos_token_id
        tokens = {*(configured if isinstance(configured, list) else [configured]), self.tokenizer.eos_token_id}
        return [token for token in tokens if token is not None]

    def complete(self, requests: Sequence[Request]) -> list[Reply | RecordError]:
        drafts = [
            Draft(request, self._encode(request.prompt), torch.Generator(self.device).manual_seed(request.seed))
            for request in requests
        ]
        unfinished = [draft for draft in drafts if self._fits(draft)]
        while unfinished:
            # Prompts of like length waste little on padding.
            unfinished.sort(key=lambda draft: (len(self._window(draft)) // 32, draft.request.words))
            try:
                for start in range(0, len(unfinished), self.batch_size):
                    batch = unfinished[start : start + self.batch_size]
                    self._write(batch)
            except torch.OutOfMemoryError as error:
                if len(batch) == 1:
                    raise self._too_large() from error
                self.batch_size = len(batch) // 2
                log.info("%s ran out of memory, and goes on with --batch-size %d.", self.name, self.batch_size)
            unfinished = [draft for draft in unfinished if not draft.finished]
        return [self._reply(draft) for draft in drafts]

    def _too_large(self) -> CocoError:
        return CocoError(f"{self.name} does not fit the memory of {self.device}. Use another --device or --llm.")

    def _encode(self, prompt: str) -> list[int]:
        """Where the prompt spells out a control token, such as <|im_end|>, it is still read as text."""
        encode = self.tokenizer.encode
        if not self.follows_instructions:
            return encode(prompt, split_special_tokens=True)
        as_text = encode(prompt, add_special_tokens=False, split_special_tokens=True)
        if as_text == encode(prompt, add_special_tokens=False):
            return encode(self._in_chat(prompt), add_special_tokens=False)
        before, _, after = self._in_chat(USER_TEXT).partition(USER_TEXT)
        return encode(before, add_special_tokens=False) + as_text + encode(after, add_special_tokens=False)

    def _in_chat(self, prompt: str) -> str:
        return self.tokenizer.apply_chat_template(
            [{"role": "user", "content": prompt}], add_generation_prompt=True, tokenize=False, enable_thinking=False
        )

    def _fits(self, draft: Draft) -> bool:
        return 0 < len(draft.prompt) < self.context

    def _window(self, draft: Draft) -> list[int]:
        """A base model that has filled its context goes on from the later half of it."""
        tokens = draft.prompt + draft.written
        return tokens[-(self.context // 2) :] if len(tokens) >= self.context else tokens

    def _decode(self, draft: Draft) -> str:
        # Decoded on its own, the first token would lose its leading space in SentencePiece vocabularies.
        lead = draft.prompt[-1:] if not self.follows_instructions else []
        options = {"skip_special_tokens": True, "clean_up_tokenization_spaces": False}
        text = self.tokenizer.decode(lead + draft.written, **options)
        return text[len(self.tokenizer.decode(lead, **options)) :]

    def _reply(self, draft: Draft) -> Reply | RecordError:
        if not self._fits(draft):
            return RecordError(
                f"the prompt has {len(draft.prompt):,} tokens, and {self.name} reads from 1 to {self.context - 1:,}. "
                "Use a shorter text or prompt, or a model with a longer context."
            )
        self.usage.replies += 1
        self.usage.prompt_tokens += len(draft.prompt)
        self.usage.completion_tokens += len(draft.written)
        return Reply(self._decode(draft), cut_off=not draft.ended)

    def _append(self, draft: Draft, token: int, context_full: bool) -> None:
        draft.ended = token in self.end_tokens
        if not draft.ended:
            draft.written.append(token)
        draft.finished = (
            draft.ended
            or len(draft.written) >= draft.request.max_tokens
            or (context_full and self.follows_instructions)
            or (
                len(draft.written) % STEPS_BETWEEN_WORD_COUNTS == 0
                and len(draft.written) > draft.request.words
                and len(without_reasoning(self._decode(draft)).split()) > draft.request.words
            )
        )

    @torch.inference_mode()
    def _write(self, drafts: list[Draft]) -> None:
        """Extend each draft until it is finished or has filled the context. It then leaves the batch."""
        windows = [self._window(draft) for draft in drafts]
        width = max(map(len, windows))
        tokens = torch.tensor([[0] * (width - len(window)) + window for window in windows], device=self.device)
        lengths = torch.tensor([len(window) for window in windows], device=self.device)
        mask = (torch.arange(width, device=self.device) >= width - lengths[:, None]).long()  # [drafts, tokens]
        cache: Any = growing_cache(self.model.config)
        accepted = inspect.signature(self.model.forward).parameters
        cache_argument = min(CACHE_ARGUMENTS & accepted.keys())
        while drafts:
            optional = {"position_ids": (mask.cumsum(1) - 1).clamp(min=0)[:, -tokens.shape[1] :], "logits_to_keep": 1}
            logits = self.model(
                input_ids=tokens,
                attention_mask=mask,
                use_cache=True,
                **{cache_argument: cache},
                **{name: value for name, value in optional.items() if name in accepted},
            ).logits[:, -1]
            if not self.follows_instructions:
                logits[:, self.end_tokens] = -torch.inf  # a base model cannot be told how long to write
            chosen = sample_tokens(logits, [draft.random for draft in drafts], self.sampling)
            full = (mask.sum(1) >= self.context).tolist()
            for draft, token, context_full in zip(drafts, chosen.tolist(), full, strict=True):
                self._append(draft, token, context_full)
            self.advance(len(drafts))
            staying = [row for row, draft in enumerate(drafts) if not draft.finished and not full[row]]
            if len(staying) < len(drafts):
                drafts = [drafts[row] for row in staying]
                rows = torch.tensor(staying, dtype=torch.long, device=self.device)
                chosen, mask = chosen[rows], mask[rows]
                cache.reorder_cache(rows)
            tokens = chosen[:, None]
            mask = torch.cat([mask, torch.ones_like(tokens)], dim=1)
