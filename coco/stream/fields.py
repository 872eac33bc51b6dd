"""Where a record keeps its text, label, generator and group."""

import hashlib
import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from itertools import islice
from typing import Any, Literal

from coco.errors import RecordError
from coco.stream.codec import Misread, Record, kind_of, spell

__all__ = ["MAX_CHARS", "Fields", "Label", "MissingField", "Record", "locate"]

Label = Literal["human", "machine"]

MAX_CHARS = 2_000_000
_MOST_GROWTH = 18  # of one character under NFKC: U+FDFA
_SURROGATE = re.compile("[\ud800-\udfff]")  # No tokenizer, server or file in UTF-8 takes one.


class MissingField(Misread):
    @classmethod
    def of(cls, record: Record, name: str, flag: str | None = None) -> "MissingField":
        names = ", ".join(key[:40] for key in islice(record, 12)) + (", ..." if len(record) > 12 else "")
        return cls(f"no {name} field; it has {names or 'none'}." + (f" Use {flag}." if flag else ""))


def locate(record: Record, name: str) -> tuple[Any, Any] | None:
    """The container and key of a field. Dots go into objects and lists; letter case matters only to break a tie."""
    container: Any = record
    while True:
        # A column of a table can have a dot in its name.
        if (key := _key(container, name)) is not None:
            return container, key
        head, dot, name = name.partition(".")
        if not dot or (key := _key(container, head)) is None:
            return None
        container = container[key]


def _key(container: Any, name: str) -> str | int | None:
    if isinstance(container, list):
        return int(name) if name.isdecimal() and int(name) < len(container) else None
    if not isinstance(container, dict):
        return None
    if name in container:
        return name
    folded = name.casefold()
    alike = [key for key in container if key.strip().casefold() == folded]
    return alike[0] if len(alike) == 1 else None


@dataclass(frozen=True)
class Fields:
    text_field: str | None = None
    label_field: str = "label"
    generator_field: str = "generator"
    group_field: str | None = None
    human_label: str | None = None
    max_chars: int = MAX_CHARS

    @property
    def textual(self) -> list[str]:
        """The fields that are read as text or as names."""
        texts = [self.text_field] if self.text_field else ["text", "article"]
        return [*texts, "text_a", "text_b", "title", self.label_field, self.generator_field]

    def get(self, record: Record, name: str, default: Any = None) -> Any:
        place = locate(record, name)
        return default if place is None else place[0][place[1]]

    def value(self, record: Record, name: str, flag: str | None = None) -> Any:
        """The field `name`. If it is missing, the message offers `flag` as the remedy."""
        place = locate(record, name)
        if place is None:
            raise MissingField.of(record, name, flag)
        return place[0][place[1]]

    def text(self, record: Record, name: str | None = None) -> str:
        """The record's text, which may be empty; or the text in another field, such as `text_a`."""
        text = self.value(record, name) if name else self.value(record, self._text_name(record), "--text-field")
        if not isinstance(text, str):
            raise RecordError(f"{name or self._text_name(record)} is {kind_of(text)}, not a string.")
        if len(text) > self.max_chars:
            raise RecordError(
                f"the text has {len(text):,} characters, over the limit of {self.max_chars:,}. Raise --max-chars."
            )
        if text.isascii():
            return text
        if len(text) * _MOST_GROWTH > 2 * self.max_chars:
            spelt_out = sum(len(unicodedata.normalize("NFKC", sign)) * count for sign, count in Counter(text).items())
            if spelt_out > 2 * self.max_chars:
                raise RecordError(
                    f"the text has {spelt_out:,} characters once its ligatures are spelt out, "
                    f"over twice the limit of {self.max_chars:,}. Raise --max-chars."
                )
        return _SURROGATE.sub("\ufffd", text)

    def set_text(self, record: Record, text: str) -> None:
        """Put `text` where the record's text is. Objects on the way are copied, so a shallow copy is safe to edit."""
        _assign(record, self._text_name(record), text)

    def label(self, record: Record) -> Label:
        spelt = self.category(record, self.label_field, "--label-field")
        if self.class_name(spelt) == "human":
            return "human"
        if spelt.casefold() == "machine" or self.human_label is not None:
            return "machine"
        raise Misread(
            f"the label {spelt[:40]!r} is neither human nor machine. Say which value means human with --human-label."
        )

    def class_name(self, name: str) -> str:
        """`human` for any spelling of it, and for --human-label. Other names stay as they are."""
        folded = name.casefold()
        means_human = folded == "human" or (self.human_label is not None and _same_label(folded, self.human_label))
        return "human" if means_human else name

    def generator(self, record: Record) -> str:
        """A human text needs no generator field: its generator is `human`."""
        try:
            return self.class_name(self.category(record, self.generator_field, "--generator-field"))
        except RecordError as error:
            try:
                if self.label(record) == "human":
                    return "human"
            except RecordError:
                pass
            raise error from None

    def group(self, record: Record) -> str:
        # A field named by the user must exist, or a slip of the keyboard would let groups leak across a split.
        group = self.value(record, self.group_field, "--group-field") if self.group_field else self.get(record, "group")
        if group is not None and (spelt := spell(group).strip()):
            return spelt
        words = " ".join(self.text(record).casefold().split())
        return hashlib.sha256(words.encode()).hexdigest()[:16]

    def category(self, record: Record, name: str, flag: str | None = None) -> str:
        """A field that names a class, as a string: `1`, `true` and `" gpt2 "` give "1", "true" and "gpt2"."""
        value = self.value(record, name, flag)
        if isinstance(value, list | dict):
            raise RecordError(f"{name} is {kind_of(value)}, not a single value.")
        if value is None or not (spelt := spell(value).strip()):
            raise RecordError(f"{name} is empty.")
        return spelt

    def _text_name(self, record: Record) -> str:
        if self.text_field:
            return self.text_field
        return "article" if locate(record, "text") is None and locate(record, "article") else "text"


def _assign(container: Any, name: str, value: Any) -> None:
    place = locate(container, name)
    if place is None or place[0] is container:
        container[name if place is None else place[1]] = value
        return
    head, _, rest = name.partition(".")
    key = _key(container, head)
    container[key] = container[key].copy()
    _assign(container[key], rest, value)


def _same_label(folded: str, wanted: str) -> bool:
    """Data frames write the label 1 as 1.0 when its column has a gap."""
    try:
        return folded == wanted.strip().casefold() or Decimal(folded) == Decimal(wanted)
    except InvalidOperation:
        return False
