"""Reading what a server sent. Servers that call themselves OpenAI-compatible each word these things their own way."""

import math
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any, Self

# Gemini ends with "content_filter: RECITATION", Claude with "refusal", DeepSeek with "insufficient_system_resource".
_FILTERED = re.compile("content_filter|safety|recitation|prohibited|blocklist|refusal|sensitive")
_BROKEN_OFF = re.compile("error|abort|insufficient")
_COMPLETE = ("", "stop", "eos", "eos_token", "end_turn", "stop_sequence")
_PARAMETER_REFUSED = re.compile(
    "unsupported|not support|unknown|unrecognized|unexpected|not permitted|cannot both|deprecated|may only be"
)
_MODERATED = re.compile("moderation|flagged|content_policy|content_filter")
_RETRY_DELAY = re.compile(r"'retryDelay': '(\d+(?:\.\d+)?)s'")
# What a server adds to the name that it was asked for: a date, a revision, a default tag or a file's ending.
_NAME_ENDING = re.compile(r"(-\d{3,}|-\d{4}-\d\d-\d\d|@.*|[-:]latest|:free|:\d+|\.gguf)+$")
# Under this, a low count is that of a server which leaves out cached tokens. No context window is so small.
_SMALLEST_CONTEXT = 256


@dataclass(frozen=True)
class Completion:
    text: str
    ending: str  # the finish reason, in lower case
    refusal: bool
    model: str
    counted: bool
    prompt_tokens: int
    written_tokens: int  # reasoning included
    reasoned: bool

    @classmethod
    def of(cls, body: Any) -> Self:
        """Raises a ValueError, LookupError, TypeError or AttributeError for anything else than a completion."""
        choice, counts = body["choices"][0], body.get("usage") or {}
        ending = (choice.get("finish_reason") or "").lower()
        filtered = bool(_FILTERED.search(ending))
        message = choice.get("message") or {} if filtered else choice["message"]
        text = message.get("content") or ""
        if isinstance(text, list):
            text = "".join(part["text"] for part in text if part["type"] == "text")
        read, visible, total = (int(counts.get(f"{name}_tokens") or 0) for name in ("prompt", "completion", "total"))
        signs_of_reasoning = (
            (counts.get("completion_tokens_details") or {}).get("reasoning_tokens"),
            total > read + visible,  # Gemini counts its thinking in the total alone
            message.get("reasoning") or message.get("reasoning_content"),
            text.lstrip().startswith("<think"),
            ending == "length" and not text.strip(),
        )
        refusal, model = filtered or bool(message.get("refusal")), str(body.get("model") or "")
        written = max(visible, total - read)
        return cls(text, ending, refusal, model, bool(counts), read, written, any(signs_of_reasoning))

    @property
    def broken_off(self) -> bool:
        return bool(_BROKEN_OFF.search(self.ending))

    @property
    def cut_off(self) -> bool:
        return self.ending not in _COMPLETE and not self.refusal

    def missed_part_of(self, prompt: str) -> bool:
        """Ollama drops what does not fit its context, and only the count tells: a word takes at least one token."""
        return _SMALLEST_CONTEXT <= self.prompt_tokens < len(prompt.split())


@dataclass(frozen=True)
class Complaint:
    """A server's error."""

    status: int
    body: Any
    retry_after: str = ""  # the header

    @property
    def said(self) -> str:
        said = self.body[0] if self.body and isinstance(self.body, list) else self.body  # Gemini's is in a list
        for name in ("error", "message"):
            said = said.get(name, said) if isinstance(said, dict) else said
        return str(said or "no reason given")

    @property
    def out_of_credit(self) -> bool:
        return self.status == 402 or "insufficient_quota" in str(self.body)

    @property
    def daily_limit(self) -> bool:
        """Gemini names the quota, and may ask for a wait of seconds all the same."""
        return self.status == 429 and "PerDay" in str(self.body)

    @property
    def moderated(self) -> bool:
        return bool(_MODERATED.search(str(self.body).lower()))

    @property
    def wait(self) -> float | None:
        in_body = _RETRY_DELAY.search(str(self.body))
        return seconds_to_wait(self.retry_after or (in_body[1] if in_body else ""))

    def refused_among(self, parameters: Iterable[str]) -> str | None:
        said = str(self.body).lower()
        if self.status in (400, 422) and _PARAMETER_REFUSED.search(said):
            return next((name for name in parameters if name in said), None)
        return None


def seconds_to_wait(retry_after: str) -> float | None:
    """A Retry-After header gives either seconds or a date."""
    with suppress(ValueError):
        return None if math.isnan(seconds := float(retry_after)) else max(seconds, 0)
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(retry_after).timestamp() - time.time(), 0)
    return None


def same_model(asked: str, served: str) -> bool:
    """gpt-4o is openai/gpt-4o-2024-08-06, and not gpt-4o-mini."""
    return len({_NAME_ENDING.sub("", re.split(r"[/\\]", name.lower())[-1]) for name in (asked, served)}) == 1
