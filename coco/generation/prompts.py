"""What a model is asked. Values are put into a prompt once, and nothing in them is ever read as a placeholder."""

import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ..errors import RecordError, UsageError
from ..stream.codec import spell
from ..stream.fields import Fields, Record

OPENING_WORDS = 20
TITLE_ONLY_WORDS = 500  # as in the attribution paper
MOST_WORDS_UNASKED = 5000  # a book among the records would take hours, or be paid for and then found too short
# Chat models tend to stop short. An excess can be cut off, and a lack cannot be made up.
OVERSHOOT = 1.15

ONLY_THE_TEXT = "Answer with the text alone, in full sentences."
DETAILS = {
    "Kind of text": ("domain", "genre"),
    "Written by": ("authors", "author"),
    "Published in": ("source",),
    "Date": ("date",),
}


@dataclass(frozen=True)
class Extraction:
    """The first step of a two-step prompt. Its notes are asked to be the share `length` of the text's length."""

    instruction: str
    length: float


EXTRACTIONS = {
    "keywords": Extraction("List the key terms, the names and the examples in the text below", 0.2),
    "summary": Extraction("Summarise the text below", 0.33),  # the CoCo paper's lower bound is 0.3
    "outline": Extraction("Outline the text below as nested points, in its own order", 0.3),
}


@dataclass(frozen=True)
class Subject:
    """What a record offers to write about."""

    text: str
    title: str
    details: dict[str, str]
    words: int

    @classmethod
    def of(cls, record: Record, fields: Fields, title_field: str | None, words: int | None) -> "Subject":
        named = fields.value(record, title_field, "--title-field") if title_field else fields.get(record, "title")
        title = " ".join(_spelt(named).split())
        lacks_text = not fields.text_field and all(fields.get(record, name) is None for name in ("text", "article"))
        text = "" if title and lacks_text else fields.text(record)
        if not (text.strip() or title):
            raise RecordError("the text is empty and there is no title, so there is nothing to write about.")
        length = words or len(text.split()) or TITLE_ONLY_WORDS
        if not words and length > MOST_WORDS_UNASKED:
            raise RecordError(
                f"the text has {length:,} words. To write more than {MOST_WORDS_UNASKED:,}, give --words."
            )
        details = {
            heading: value
            for heading, names in DETAILS.items()
            if (value := next(filter(None, (_spelt(fields.get(record, name)) for name in names)), ""))
        }
        return cls(text if text.strip() else "", title, details, length)

    @property
    def opening(self) -> str:
        """The first words as they were typed: at most a fifth of the text, so that most of it is the model's."""
        count = max(1, min(OPENING_WORDS, min(self.words, len(self.text.split())) // 5))
        ends = [word.end() for word in islice(re.finditer(r"\S+", self.text), count)]
        return self.text[: ends[-1]].lstrip() if ends else ""

    @property
    def words_to_ask(self) -> int:
        return max(round(self.words * OVERSHOOT / 5) * 5, self.words)


def _spelt(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(filter(None, map(_spelt, value)))
    return "" if value is None else spell(value).strip()


def choose_kind(asked: str | None, subject: Subject, follows_instructions: bool) -> str:
    if asked is None:
        if not subject.text:
            return "title"
        return "continue" if not follows_instructions else "title" if subject.title else "keywords"
    if asked == "title" and not subject.title:
        raise RecordError("--prompt title needs a title. Use --title-field, or another --prompt.")
    if asked != "title" and not subject.text:
        raise RecordError(f"--prompt {asked} needs a text, and the record has only a title. Use --prompt title.")
    return asked


def notes_words(kind: str, subject: Subject) -> int:
    return max(20, round(len(subject.text.split()) * EXTRACTIONS[kind].length))


def extraction_prompt(kind: str, subject: Subject) -> str:
    return (
        f"{EXTRACTIONS[kind].instruction}, in about {notes_words(kind, subject)} words. "
        f"Begin by saying what kind of text it is.\n\nText:\n{subject.text.strip()}"
    )


def writing_prompt(kind: str, subject: Subject, follows_instructions: bool, notes: str = "") -> str:
    details = [f"{heading}: {value}" for heading, value in subject.details.items()]
    if not follows_instructions:
        # A base model goes on with a document, so it is shown the top of one.
        return subject.opening if kind == "continue" else "\n".join([subject.title, *details]) + "\n"
    size = f"of about {subject.words_to_ask} words"
    if kind == "continue":
        return f"{subject.opening} ...\n\nGo on from these opening words to write a text {size}. {ONLY_THE_TEXT}"
    # The task comes last and the title inside it, or small models only copy the form.
    about = f' for the headline "{subject.title}"' if subject.title else ""
    if kind == "title":
        material, task = details, f"Write the paragraphs of an article {size}{about}."
    else:
        material = [*details, f"{kind.capitalize()}:", notes]
        task = f"From these notes, write a complete text {size}{about}: the text itself, not a description of it."
    return "\n".join([*material, "", f"{task} {ONLY_THE_TEXT}"]).lstrip()


def paraphrase_prompt(text: str) -> str:
    return (
        f"{text.strip()}\n\nRewrite the text above in other words. Keep its meaning, its facts and its length of "
        f"{len(text.split())} words. {ONLY_THE_TEXT}"
    )


@dataclass(frozen=True)
class Template:
    """A user's prompt. `{name}` is a field, `{{name}}` gives the text `{name}`, and other braces are text."""

    text: str

    PLACEHOLDER = re.compile(r"\{(\{[\w. -]+\})\}|\{ *+(\w[\w. -]*+)\}")

    def __post_init__(self) -> None:
        if not any(match[2] for match in self.PLACEHOLDER.finditer(self.text)):
            raise UsageError("the template uses no field. Name one in single braces, such as {title} or {opening}.")

    @classmethod
    def read(cls, path: Path, encoding: str) -> "Template":
        try:
            return cls(path.read_text(encoding).removeprefix("\ufeff").strip())
        except UnicodeError:
            raise UsageError(f"{path} is not {encoding} text. Save it so, or give --encoding.") from None

    @property
    def ends_with_opening(self) -> bool:
        return self.text.endswith("{opening}")

    def fill(self, record: Record, subject: Subject, fields: Fields) -> str:
        given = {"text": subject.text, "title": subject.title, "opening": subject.opening, "words": str(subject.words)}

        def value(match: re.Match[str]) -> str:
            if match[1]:
                return match[1]
            name = match[2].strip()
            found = given[name] if name in given else _spelt(fields.value(record, name))
            if not found and name in given:
                raise RecordError(f"the template uses {{{name}}}, and the record has none.")
            return found

        return self.PLACEHOLDER.sub(value, self.text)
