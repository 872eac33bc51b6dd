"""A model behind an OpenAI-compatible server."""

import logging
import random
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from ..errors import CocoError, RecordError, UsageError
from .backend import Advance, Reply, Request, Sampling, Usage, digest, unwatched
from .endpoint import Endpoint
from .journal import Journal
from .replies import Complaint, Completion, same_model

LONGEST_WAIT = 900  # seconds; a server that asks for more has a daily limit, and the run is better resumed
NOTICEABLE_WAIT = 5
GRACE = 20  # seconds that a stopping run gives to the calls in flight, which are paid for already
FAILURES_IN_A_ROW = 5  # the fault then lies with the server and not with the records
REASONING_TOKENS = 4096
TRIAL_PROMPT, TRIAL_TOKENS = "Say hello.", 16
SHORTEST_SECRET = 8  # shorter keys are the dummies of local servers, and may be ordinary words

log = logging.getLogger(__name__)


class PassingFault(Exception):
    """A call failed in a way that the next try may not."""

    def __init__(self, cause: str, wait: float | None = None, *, affects_all: bool = False) -> None:
        super().__init__(cause)
        self.wait = wait
        self.affects_all = affects_all


class Refused(Exception):
    """The server will not take a call. The cause may be this prompt, or something that holds for every prompt."""

    def __init__(self, cause: str, status: int) -> None:
        super().__init__(cause)
        self.status = status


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
        self._refusals_in_a_row = 0
        self._unsupported: set[str] = set()
        self._reasons = False  # the model spends tokens on thinking
        self._other_models: set[str] = set()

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
        key = digest(self.endpoint.base_url, self.name, self.sampling.with_temperature(), request)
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
            except Refused as refusal:
                raise self._blamed(refusal) from None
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

    def _blamed(self, refusal: Refused) -> CocoError:
        """No credit and a wrong key are a 400 on some servers. If a harmless prompt is refused too, all would be."""
        with self._lock:
            self._refusals_in_a_row += 1
            suspect = refusal.status == 403 or self._refusals_in_a_row >= FAILURES_IN_A_ROW
        if suspect:
            try:
                self._call(Request(TRIAL_PROMPT, 1, self.sampling.max_new_tokens or TRIAL_TOKENS, 0))
            except Refused as general:
                remedy = f"Check the account, and that the key in {self.endpoint.key_variable} may use {self.name}."
                return CocoError(f"{general}. It refuses every prompt. {remedy}")
            except PassingFault:
                pass  # the next refusal tries again
        return RecordError(f"{refusal}.")

    def _parameters(self, request: Request) -> dict[str, Any]:
        # Some servers ignore max_completion_tokens, OpenAI's reasoning models refuse max_tokens, and both are refused.
        limit = "max_completion_tokens" if "max_tokens" in self._unsupported else "max_tokens"
        room = REASONING_TOKENS if self._reasons and not self.sampling.max_new_tokens else 0
        chosen = {"temperature": self.sampling.temperature, "top_p": self.sampling.top_p}
        parameters = {**chosen, "seed": request.seed, limit: request.max_tokens + room}
        return {
            name: value for name, value in parameters.items() if value is not None and name not in self._unsupported
        }

    def _call(self, request: Request) -> Reply:
        parameters = self._parameters(request)
        answer = self._post(request.prompt, parameters)
        if isinstance(answer, Complaint):
            refused = answer.refused_among(parameters)
            if refused not in ("max_tokens", "seed"):
                raise self._diagnose(answer, refused)
            self._reasons |= refused == "max_tokens"
            self._unsupported.add(refused)
            return self._call(request)
        self._count(answer)
        self._reasons |= answer.reasoned
        if answer.broken_off:
            raise PassingFault(f"{self.endpoint.base_url} broke off its reply ({self._quote(answer.ending)})")
        if answer.missed_part_of(request.prompt):
            raise RecordError(
                f"the server read only {answer.prompt_tokens:,} tokens of a prompt of {len(request.prompt.split()):,} "
                "words. Give it a longer context (for Ollama, OLLAMA_CONTEXT_LENGTH), or use a shorter text."
            )
        if answer.cut_off and self._parameters(request) != parameters:
            return self._call(request)  # now with room to think
        text = self._without_key(answer.text).encode(errors="ignore").decode()  # a cut may split a surrogate pair
        return Reply(text, answer.cut_off, answer.refusal, self._writer(self._quote(answer.model)))

    def _post(self, prompt: str, parameters: dict[str, Any]) -> Completion | Complaint:
        import openai

        url = self.endpoint.base_url
        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=self.name, messages=[{"role": "user", "content": prompt}], **parameters
            ).http_response
        except openai.APITimeoutError:
            raise PassingFault(f"{url} did not answer within {self.endpoint.timeout:g} s") from None
        except openai.APIConnectionError as error:
            unreachable = type(error.__cause__).__name__ == "ConnectError"
            cause = f"the connection to {url} failed: {self._quote(str(error.__cause__ or error))}"
            raise PassingFault(cause, affects_all=unreachable) from None
        except openai.APIStatusError as error:
            return Complaint(error.status_code, error.body, error.response.headers.get("retry-after", ""))
        try:
            body = response.json()
            # Once a model has started, OpenRouter answers 200 and puts the real status in the body.
            if body.get("error") and 400 <= int(body["error"]["code"]) < 600:
                return Complaint(int(body["error"]["code"]), body)
            return Completion.of(body)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise PassingFault(f"{url} sent no chat completion: {self._quote(response.text)}") from None

    def _diagnose(self, complaint: Complaint, refused_parameter: str | None) -> Exception:
        status, url, variable = complaint.status, self.endpoint.base_url, self.endpoint.key_variable
        if status == 401:  # its text is left out, since servers repeat parts of the key there
            cause = f"refused the key in {variable}" if self._key else f"needs a key, and {variable} is not set"
            return CocoError(f"{url} {cause} (401). Set {variable} to a valid key.")
        cause = f"{url} answered {status}: {self._quote(complaint.said)}"
        if complaint.out_of_credit:
            return CocoError(f"the quota is used up: {cause}. Add credit to the account.")
        if complaint.daily_limit:
            return CocoError(f"the day's quota is used up: {cause}. Go on later.")
        if status < 400:
            return UsageError(f"{url} redirects elsewhere ({status}), which is not followed. Correct --base-url.")
        if status in (404, 405):
            return UsageError(f"{cause}. Check --llm {self.name}, and --base-url, which usually ends in /v1.")
        if refused_parameter in ("temperature", "top_p"):
            return UsageError(f"{cause}. Leave out --{refused_parameter.replace('_', '-')}.")
        if status in (408, 409, 429) or status >= 500:
            return PassingFault(cause, complaint.wait, affects_all=status == 429)
        return RecordError(f"{cause}.") if complaint.moderated else Refused(cause, status)

    def _count(self, completion: Completion) -> None:
        with self._lock:
            if not completion.broken_off:
                self._failures_in_a_row = self._refusals_in_a_row = 0
            self.usage.replies += 1
            self.usage.prompt_tokens += completion.prompt_tokens
            self.usage.completion_tokens += completion.written_tokens
            self.usage.uncounted += not completion.counted
            self.advance(completion.written_tokens)

    def _writer(self, served: str) -> str:
        """The model that answered, if it is another. A router chooses one, and a server of one model ignores names."""
        if not served or same_model(self.name, served):
            return ""
        with self._lock:
            if served not in self._other_models:
                self._other_models.add(served)
                log.warning("the server answered --llm %s with %s, so the records name that model.", self.name, served)
        return served

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if len(self._key) >= SHORTEST_SECRET else text

    def _quote(self, text: str) -> str:
        """Words from outside, made fit for one line of a message."""
        line = " ".join(self._without_key(text).split())[:300]
        return "".join(filter(str.isprintable, line)).rstrip(".")
