"""A corpus to split: a few facts about each text in memory, and the records themselves in a temporary file."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO, NamedTuple

from coco.errors import RecordError
from coco.evaluation.class_map import ClassMap
from coco.evaluation.shortcuts import surface_marks
from coco.evaluation.splits import fingerprint
from coco.stream.codec import decode, encode
from coco.stream.faults import Tally
from coco.stream.fields import Fields, Label, Record, locate
from coco.stream.grouping import group_value
from coco.stream.items import DecodedItem
from coco.stream.source import Source
from coco.text.checks import count_words
from coco.text.normalise import normalise

COMMAND = "coco-split"


class Text(NamedTuple):
    offset: int
    group: str
    fingerprint: str
    words: int
    label: Label | None
    generator: str | None
    stratum: tuple[str | None, ...]
    marks: tuple[float, ...]


@dataclass
class SpooledCorpus:
    """A label or generator may be missing unless `needs_label` or `needs_generator` says otherwise."""

    fields: Fields
    spool: IO[bytes]
    stratify: tuple[str, ...] = ()
    class_map: ClassMap | None = None
    needs_label: bool = False
    needs_generator: bool = False
    texts: list[Text] = field(default_factory=list)
    bad: list[int] = field(default_factory=list)

    def read(self, source: Source, tally: Tally) -> None:
        self.texts += tally.sift(self._items(source), self._take, strict=source.strict)

    def record(self, offset: int) -> Record:
        self.spool.seek(offset)
        return decode(self.spool.readline()[:-1])

    def _items(self, source: Source) -> Iterator[DecodedItem]:
        for item in source.read(COMMAND):
            if item.failed:
                self.bad.append(self._store(item.record))
            yield item

    def _store(self, record: Record) -> int:
        offset = self.spool.tell()
        self.spool.write(encode(record) + b"\n")
        return offset

    def _take(self, item: DecodedItem) -> Text:
        try:
            return self._describe(item.record)
        except RecordError as error:
            self.bad.append(self._store(item.failing(COMMAND, error).record))
            raise

    def _describe(self, record: Record) -> Text:
        fields = self.fields
        original = fields.text(record)
        text = normalise(original, whole=True).text
        if not text:
            raise RecordError("the text is empty.")
        # A field that the user named must exist, or a slip of the keyboard would leave the split unstratified.
        label = None
        if self.needs_label or fields.label_field != Fields.label_field or locate(record, fields.label_field):
            label = fields.label(record)
        if self.needs_generator or self.class_map or fields.generator_field != Fields.generator_field:
            generator: str | None = fields.generator(record)
        else:
            generator = group_value(fields, record, fields.generator_field)
        if generator is not None:
            generator = sys.intern(self.class_map.map(generator) if self.class_map else generator)
        stratum = (label, generator, *(group_value(fields, record, name) for name in self.stratify))
        group = fields.group(record)
        words = count_words(text)
        marks = surface_marks(original, words)
        return Text(self._store(record), group, fingerprint(text), words, label, generator, stratum, marks)
