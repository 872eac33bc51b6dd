"""A model behind an OpenAI-compatible server."""

import logging
import math
import os
import random
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from queue import Empty, SimpleQueue
from typing import Any
from urllib.parse import urlsplit

from ..errors import CocoError, RecordError, UsageError
from .backend import Advance, Reply, Request, Sampling, Usage, digest, unwatched
from .journal import Journal

LONGEST_WAIT = 900  # seconds; a server that asks for more has a daily limit, and the run is better resumed
NOTICEABLE_WAIT = 5
GRACE = 20  # seconds that a stopping run gives to the calls in flight, which are paid for already
FAILURES_IN_A_ROW = 5  # the fault then lies with the server and not with the records
REASONING_TOKENS = 4096
SHORTEST_SECRET = 8  # shorter keys are the dummies of local servers, and may be ordinary words

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Endpoint:
    base_url: str
    key_variable: str = "OPENAI_API_KEY"
    concurrency: int = 4
    timeout: float = 300
    retries: int = 5

    def __post_init__(self) -> None:
        # The address is not quoted in these messages, as it may hold a secret.
        try:
            address = urlsplit(self.base_url)
            usable = address.scheme in ("http", "https") and address.hostname and address.port != 0
        except ValueError:
            usable = False
        if not usable or not self.base_url.isprintable():
            raise UsageError("--base-url needs a whole address, such as http://127.0.0.1:8000/v1.")
        if "@" in address.netloc or address.query:
            raise UsageError("--base-url must not hold a password or a query. The key belongs in OPENAI_API_KEY.")

    @property
    def is_local(self) -> bool:
        """Such a server is not called through HTTP_PROXY, which would get the key and the texts in the clear."""
        address = urlsplit(self.base_url)
        return address.scheme == "http" and address.hostname in ("localhost", "127.0.0.1", "::1")

    def key(self) -> str:
        key = os.environ.get(self.key_variable, "").strip()
        if not key and self.key_variable != Endpoint.key_variable:
            raise UsageError("--key-variable takes the name of an environment variable, and that one is not set.")
        if not (key.isascii() and key.isprintable()):
            raise UsageError(f"{self.key_variable} holds characters that no key has. Set it again.")
        return key


class PassingFault(Exception):
    """A call failed in a way that the next try may not."""

    def __init__(self, cause: str, wait: float | None = None, *, affects_all: bool = False) -> None:
        super().__init__(cause)
        self.wait = wait
        self.affects_all = affects_all


def seconds_to_wait(retry_after: str) -> float | None:
    """A Retry-After header gives either seconds or a date."""
    with suppress(ValueError):
        return None if math.isnan(seconds := float(retry_after)) else max(seconds, 0)
    with suppress(ValueError, OverflowError):
        return max(parsedate_to_datetime(retry_after).timestamp() - time.time(), 0)
    return None


class ServerModel:
    follows_instructions = True

    def __init__(
        self, name: str, sampling: Sampling, endpoint: Endpoint, journal: Journal | None, advance: Advance = unwatched
    ) -> None:
        import openai

        self.name, self.sampling, self.endpoint, self.journal = name, sampling, endpoint, journal
        self.advance = advance
        self.usage = Usage()
        self.failure: CocoError | None = None
        self._key = endpoint.key()
        self._client = openai.OpenAI(
            base_url=endpoint.base_url,
            api_key=self._key or "none",
            timeout=endpoint.timeout,
            max_retries=0,  # the library would retry an empty quota, and cannot be told to stop waiting
            http_client=openai.DefaultHttpxClient(follow_redirects=False, trust_env=not endpoint.is_local),
        )
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._paused_until = 0.0
        self._failures_in_a_row = 0
        self._unsupported: set[str] = set()

    def complete(self, requests: Sequence[Request]) -> list[Reply | RecordError]:
        waiting: SimpleQueue[int] = SimpleQueue()
        for index in range(len(requests)):
            waiting.put(index)
        answers: dict[int, Reply | RecordError] = {}

        def work() -> None:
            with suppress(Empty):
                while not self._stopping.is_set():
                    index = waiting.get_nowait()
                    try:
                        answers[index] = self._answer(requests[index])
                    except RecordError as error:
                        answers[index] = error
                    except CocoError as error:
                        self._stop(error)
                    except Exception as error:  # a thread's traceback could show the key
                        self._stop(CocoError(f"the call to {self.name} failed: {self._quote(repr(error))}"))

        # Daemon threads, unlike an executor's, let Ctrl-C end the process while a server hangs.
        count = min(self.endpoint.concurrency, len(requests))
        threads = [threading.Thread(target=work, daemon=True) for _ in range(count)]
        for thread in threads:
            thread.start()
        for thread in threads:
            while thread.is_alive() and not self._stopping.is_set():
                thread.join(0.1)
        deadline = time.monotonic() + GRACE
        for thread in threads:
            thread.join(max(deadline - time.monotonic(), 0))
        unanswered = RecordError(f"the run stopped before this was answered: {self.failure}")
        return [answers.get(index, unanswered) for index in range(len(requests))]

    def _stop(self, cause: CocoError) -> None:
        with self._lock:
            self.failure = self.failure or cause
        self._stopping.set()

    def _answer(self, request: Request) -> Reply:
        key = digest(self.endpoint.base_url, self.name, self.sampling, request)
        if self.journal and (reply := self.journal.find(key)):
            with self._lock:
                self.usage.reused += 1
            return reply
        reply = self._call_patiently(request)
        if self.journal:
            self.journal.keep(key, reply)
        return reply

    def _call_patiently(self, request: Request) -> Reply:
        tries = 0
        wait = 0.0
        while not self._stopping.wait(max(wait, self._paused_until - time.monotonic())):
            wait = 0
            if self._paused_until > time.monotonic():
                continue  # another call has prolonged the pause
            try:
                return self._call(request)
            except PassingFault as fault:
                tries += 1
                if (fault.wait or 0) > LONGEST_WAIT:
                    raise CocoError(f"{fault}, and asks for a pause of {fault.wait:,.0f} s. Go on later.") from None
                if tries > self.endpoint.retries:
                    raise self._given_up(fault, tries) from None
                wait = max(fault.wait or 0, min(2.0 ** min(tries - 2, 6), 30) * random.uniform(0.75, 1))
                if wait > NOTICEABLE_WAIT:
                    log.info("%s. Trying again in %.0f s.", fault, wait)
                if fault.wait:  # the server's word holds for every call, not for this one alone
                    self._paused_until = max(self._paused_until, time.monotonic() + fault.wait)
        raise self.failure or CocoError("the run was stopped.")

    def _given_up(self, fault: PassingFault, tries: int) -> CocoError:
        with self._lock:
            self._failures_in_a_row += 1
            fatal = fault.affects_all or self._failures_in_a_row >= FAILURES_IN_A_ROW
        message = f"{fault} (tries: {tries}). Check the server, or raise --retries or --timeout."
        return CocoError(message) if fatal else RecordError(message)

    def _parameters(self, request: Request) -> dict[str, Any]:
        parameters: dict[str, Any] = {"temperature": self.sampling.temperature}
        if self.sampling.top_p is not None:
            parameters["top_p"] = self.sampling.top_p
        if "seed" not in self._unsupported:
            parameters["seed"] = request.seed
        # Some servers ignore max_completion_tokens, reasoning models refuse max_tokens, and both at once are refused.
        if "max_tokens" not in self._unsupported:
            parameters["max_tokens"] = request.max_tokens
        else:
            parameters["max_completion_tokens"] = self.sampling.max_new_tokens or request.max_tokens + REASONING_TOKENS
        return parameters

    def _call(self, request: Request) -> Reply:
        import openai

        parameters = self._parameters(request)
        url = self.endpoint.base_url
        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=self.name, messages=[{"role": "user", "content": request.prompt}], **parameters
            )
        except openai.APITimeoutError:
            raise PassingFault(f"{url} did not answer within {self.endpoint.timeout:g} s") from None
        except openai.APIConnectionError as error:
            unreachable = type(error.__cause__).__name__ == "ConnectError"
            cause = f"the connection to {url} failed: {self._quote(str(error.__cause__ or error))}"
            raise PassingFault(cause, affects_all=unreachable) from None
        except openai.APIStatusError as error:
            refused = _refused_parameter(error, parameters)
            if refused in ("max_tokens", "seed"):
                self._unsupported.add(refused)
                return self._call(request)
            raise self._diagnose(error, refused) from None
        return self._read(response.http_response)

    def _diagnose(self, error: Any, refused_parameter: str | None) -> Exception:
        status, url, variable = error.status_code, self.endpoint.base_url, self.endpoint.key_variable
        if status == 401:  # its text is left out, since servers repeat parts of the key there
            cause = f"refused the key in {variable}" if self._key else f"needs a key, and {variable} is not set"
            return CocoError(f"{url} {cause} (401). Set {variable} to a valid key.")
        said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        cause = f"{url} answered {status}: {self._quote(str(said or 'no reason given'))}"
        if status == 402 or "insufficient_quota" in str(error.body):
            return CocoError(f"the quota is used up: {cause}. Add credit to the account.")
        if status == 403:
            return CocoError(f"{cause}. Check that the key in {variable} may use {self.name}.")
        if status < 400:
            return UsageError(f"{url} redirects elsewhere ({status}), which is not followed. Correct --base-url.")
        if status in (404, 405):
            return UsageError(f"{cause}. Check --llm {self.name}, and --base-url, which usually ends in /v1.")
        if refused_parameter in ("temperature", "top_p"):
            return UsageError(f"{cause}. Leave out --{refused_parameter.replace('_', '-')}.")
        if status in (408, 409, 429) or status >= 500:
            wait = seconds_to_wait(error.response.headers.get("retry-after", ""))
            return PassingFault(cause, wait, affects_all=status == 429)
        return RecordError(f"{cause}.")

    def _read(self, response: Any) -> Reply:
        try:
            body = response.json()
            choice = body["choices"][0]
            content, reason = choice["message"].get("content") or "", choice.get("finish_reason")
            if isinstance(content, list):
                content = "".join(part["text"] for part in content if part["type"] == "text")
            text = self._without_key(content).encode(errors="ignore").decode()  # a cut may split a surrogate pair
            counts = body.get("usage") or {}
            read, written = (int(counts.get(name) or 0) for name in ("prompt_tokens", "completion_tokens"))
        except (ValueError, LookupError, TypeError, AttributeError):
            raise PassingFault(
                f"{self.endpoint.base_url} sent no chat completion: {self._quote(response.text)}"
            ) from None
        with self._lock:
            self._failures_in_a_row = 0
            self.usage.replies += 1
            self.usage.prompt_tokens += read
            self.usage.completion_tokens += written
            self.usage.uncounted += not counts
            self.advance(written)
        refused = bool(choice["message"].get("refusal")) or reason == "content_filter"
        return Reply(text, cut_off=reason == "length", refused=refused)

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if len(self._key) >= SHORTEST_SECRET else text

    def _quote(self, text: str) -> str:
        """Words from outside, made fit for one line of a message."""
        line = " ".join(self._without_key(text).split())[:300]
        return "".join(filter(str.isprintable, line)).rstrip(".")


def _refused_parameter(error: Any, parameters: dict[str, Any]) -> str | None:
    said = str(error.body).lower()
    signs = ("unsupported", "not support", "unknown", "unrecognized", "unexpected", "not permitted")
    if error.status_code in (400, 422) and any(sign in said for sign in signs):
        return next((name for name in parameters if name in said), None)
    return None
