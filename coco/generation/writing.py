"""From a prompt to a usable text: ask, clean the reply, and ask again if it will not do."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from ..errors import RecordError
from .backend import Backend, Reply, Request, digest
from .cleaning import ends_sentence, is_refusal, letters, unquoted, without_chat, without_reasoning, without_title
from .likeness import cut_to_length, in_style_of, with_dashes_of, with_margins_of

SAMPLES = 3
SHORTEST, LONGEST = 0.5, 2.0  # of the length wanted
SLACK_WORDS = 20  # written past the length wanted, since the nearest end of a sentence may lie there
TOKENS_A_WORD = 2  # generous: English takes about 1.3


class Unusable(Exception):
    """This reply will not do, but another might."""


class Written(str):
    """A finished text, which knows the model that wrote it."""

    model: str


@dataclass(frozen=True)
class Commission:
    """One text to be written. `source` is the text whose look it takes, and `opening` the words it must start with."""

    prompt: str
    words: int
    identity: str  # tells apart the commissions that share a prompt
    source: str = ""
    title: str = ""
    opening: str = ""

    @property
    def most_words(self) -> int:
        return self.words + SLACK_WORDS

    def finish(self, reply: Reply, from_chat: bool) -> str:
        text = self._body(reply, from_chat)
        if self.source:
            text = in_style_of(self.source, text)
        text = self._cut(text, reply.cut_off)
        count = len(text.split())
        if not max(SHORTEST * self.words, len(self.opening.split()) + 1) <= count <= LONGEST * self.words + 5:
            raise Unusable(f"it gave {count} usable words where {self.words} were wanted")
        if letters(text) in letters(self.source):
            raise Unusable("it only repeated the source")
        return with_margins_of(self.source, with_dashes_of(self.source, text))

    def _cut(self, text: str, cut_off: bool) -> str:
        return cut_to_length(text, self.words, whole_sentences=not self.source or ends_sentence(self.source))

    def _said(self, reply: Reply) -> str:
        text = without_reasoning(reply.text)
        if reply.refused or (is_refusal(text) and not is_refusal(self.source[:200])):
            raise RecordError("the model refused to write this.")
        text = without_chat(text)
        return text if self.source.lstrip().startswith(('"', "“")) else unquoted(text)

    def _body(self, reply: Reply, from_chat: bool) -> str:
        if self.opening and not from_chat:
            return self.opening + reply.text
        text = self._said(reply) if from_chat else reply.text
        # Where the source is headed by a title, or is verse, the lack of a short first line would be the clue.
        if without_title(self.source, self.title) == self.source.strip():
            text = without_title(text, self.title)
        return self._opened(text)

    def _opened(self, text: str) -> str:
        """A chat model may repeat the opening, give only its last words again, or go straight on."""
        if not self.opening or not text or letters(text[: 2 * len(self.opening)]).startswith(letters(self.opening)):
            return text
        words = self.opening.split()
        tails = accumulate(reversed(words), lambda tail, word: f"{word} {tail}")
        text = text.lstrip(".… ")
        overlap = max((len(tail) for tail in tails if text.startswith(tail + " ")), default=0)
        if letters(text[:200]).startswith(letters(" ".join(words[:3]))) and len(words) > 3:
            return text  # it began the opening and reworded the rest
        return f"{self.opening} {text[overlap:].lstrip()}"


class Notes(Commission):
    """The first step of a two-step prompt. Only a model reads it, so its length and look do not matter."""

    @property
    def most_words(self) -> int:
        return 2 * self.words

    def finish(self, reply: Reply, from_chat: bool) -> str:
        if not letters(text := self._said(reply)):
            raise Unusable("its notes were empty")
        return text


class Paraphrase(Commission):
    """It has to say all that its source says, so it is not cut to length."""

    @property
    def most_words(self) -> int:
        return round(LONGEST * self.words)

    def _cut(self, text: str, cut_off: bool) -> str:
        return cut_to_length(text, None, whole_sentences=True) if cut_off else text


def write(backend: Backend, commissions: Sequence[Commission]) -> list[Written | RecordError]:
    """A text or an error for each commission. Every request follows from its commission and the replies so far."""
    sampling = backend.sampling
    results: dict[int, Written | RecordError] = {}
    budgets = {
        index: sampling.max_new_tokens or TOKENS_A_WORD * commission.most_words + 64
        for index, commission in enumerate(commissions)
    }
    samples = 1 if sampling.temperature == 0 else SAMPLES  # greedy decoding would only say the same again
    for sample in range(samples):
        requests = {
            index: Request(
                commission.prompt,
                commission.most_words - (0 if backend.follows_instructions else len(commission.opening.split())),
                budgets[index],
                seed=int(digest(sampling.seed, commission.identity, commission.prompt, sample), 16) % 2**31,
            )
            for index, commission in enumerate(commissions)
            if index not in results
        }
        for index, reply in zip(requests, backend.complete(list(requests.values())), strict=True):
            if isinstance(reply, RecordError):
                results[index] = reply
                continue
            try:
                results[index] = text = Written(commissions[index].finish(reply, backend.follows_instructions))
                text.model = reply.other_model or backend.name
            except RecordError as refusal:
                results[index] = refusal
            except Unusable as fault:
                if reply.cut_off and not sampling.max_new_tokens:
                    budgets[index] *= 3  # the tokens may have gone on reasoning
                if sample == samples - 1:
                    remedy = "Raise --max-new-tokens, or try" if reply.cut_off else "Try"
                    results[index] = RecordError(
                        f"no usable text in {samples} {'tries' if samples > 1 else 'try'}; the last time, {fault}. "
                        f"{remedy} another --seed or model."
                    )
    return [results[index] for index in range(len(commissions))]
