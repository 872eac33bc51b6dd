"""coco-generate: a machine counterpart for each human record."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from ..errors import RecordError
from ..stream.codec import spell
from ..stream.fields import Fields, Record
from ..stream.items import with_error
from ..stream.job import Transform, Worker, each_record
from .backend import Backend, Usage, digest
from .models import Models
from .prompts import EXTRACTIONS, Subject, Template, choose_kind, extraction_prompt, notes_words, writing_prompt
from .records import group_of, keep_group, put, with_new_text
from .writing import SLACK_WORDS, Commission, Notes, Written

# For the dry run's estimate of English text.
CHARACTERS_A_TOKEN = 4
TOKENS_A_WORD = 1.33


@dataclass(frozen=True)
class Order:
    """A record, and what one model is to make of it."""

    record: Record
    subject: Subject
    group: str
    backend: Backend
    kind: str
    own_prompt: str | None
    keeps_opening: bool

    @property
    def identity(self) -> str:
        return digest(self.record.get("id"), self.group, self.subject, self.backend.name, self.kind, self.own_prompt)

    def notes(self) -> Notes:
        return Notes(extraction_prompt(self.kind, self.subject), notes_words(self.kind, self.subject), self.identity)

    def commission(self, number: int, notes: str) -> Commission:
        subject = self.subject
        prompt = self.own_prompt or writing_prompt(self.kind, subject, self.backend.follows_instructions, notes)
        opening = subject.opening if self.keeps_opening else ""
        return Commission(prompt, subject.words, f"{self.identity} {number}", subject.text, subject.title, opening)


@dataclass
class GenerateJob:
    models: Models
    fields: Fields = field(default_factory=Fields)
    kind: str | None = None
    template: Template | None = None
    title_field: str | None = None
    words: int | None = None
    per_prompt: int = 1
    with_human: bool = False
    dry_run: bool = False
    estimate: Usage = field(default_factory=Usage, init=False)

    command: ClassVar[str] = "coco-generate"

    @property
    def batch_size(self) -> int:
        return math.ceil(self.models.texts_a_round / self.per_prompt)

    def signature(self) -> dict[str, Any]:
        own = {name: getattr(self, name) for name in ("title_field", "words", "per_prompt", "with_human")}
        return {**self.models.signature(), "prompt": self.kind, "template": self.template and self.template.text, **own}

    def start(self, worker: Worker) -> Transform:
        if self.kind in EXTRACTIONS:
            self.models.require_instructions(f"--prompt {self.kind}", "Use --prompt continue or title.")
        return each_record(self._preview) if self.dry_run else self.models.guarded(self._generate)

    def _orders(self, record: Record) -> list[Order]:
        """One for each model. Whatever is wrong with the record shows here, before anything is paid for."""
        fields = self.fields
        subject = Subject.of(record, fields, self.title_field, self.words)
        if self.with_human and not subject.text:
            raise RecordError("--with-human needs a text, and the record has only a title.")
        if (
            self.with_human
            and fields.get(record, fields.label_field) not in (None, "")
            and fields.label(record) != "human"
        ):
            raise RecordError("the record is labelled machine, so --with-human cannot write it as human.")
        group = group_of(record, fields, subject.text or subject.title)
        own_prompt = self.template.fill(record, subject, fields) if self.template else None
        orders = []
        for backend in self.models.backends:
            kind = "template" if self.template else choose_kind(self.kind, subject, backend.follows_instructions)
            keeps_opening = self.template.ends_with_opening if self.template else kind == "continue"
            orders.append(Order(record, subject, group, backend, kind, own_prompt, keeps_opening))
        return orders

    def _generate(self, records: Sequence[Record]) -> list[list[Record] | RecordError]:
        results: list[list[Record] | RecordError] = []
        accepted: list[tuple[list[Order], list[Record]]] = []
        for record in records:
            try:
                orders = self._orders(record)
            except RecordError as error:
                results.append(error)
                continue
            outputs = [self._human(orders[0])] if self.with_human else []
            results.append(outputs)
            accepted.append((orders, outputs))
        for index, backend in enumerate(self.models.backends):
            written = self._carry_out(backend, [orders[index] for orders, _ in accepted])
            for (_, outputs), machine_records in zip(accepted, written, strict=True):
                outputs += machine_records
        return results

    def _carry_out(self, backend: Backend, orders: list[Order]) -> list[list[Record]]:
        """For each order, its `per_prompt` records. They share the notes of a first step."""
        noted = iter(self.models.write(backend, [order.notes() for order in orders if order.kind in EXTRACTIONS]))
        all_notes = [next(noted) if order.kind in EXTRACTIONS else "" for order in orders]
        numbers = range(self.per_prompt)
        commissions = [
            order.commission(number, notes)
            for order, notes in zip(orders, all_notes, strict=True)
            if isinstance(notes, str)
            for number in numbers
        ]
        texts = iter(self.models.write(backend, commissions))
        return [
            [self._machine(order, number, next(texts) if isinstance(notes, str) else notes) for number in numbers]
            for order, notes in zip(orders, all_notes, strict=True)
        ]

    def _source_id(self, order: Order) -> Any:
        given = self.fields.get(order.record, "id")
        return digest(order.group, order.subject.text, order.subject.title)[:16] if given in (None, "") else given

    def _human(self, order: Order) -> Record:
        return self._tagged(dict(order.record), self._source_id(order), "human", "human", order.group)

    def _machine(self, order: Order, number: int, text: Written | RecordError) -> Record:
        source_id, backend = self._source_id(order), order.backend
        if isinstance(text, RecordError):
            return with_error(order.record, self.command, f"{spell(source_id)}, {backend.name}: {text}")
        record = with_new_text(order.record, str(text), self.fields)
        for name in ("attack", "perturbation"):
            record.pop(name, None)
        new_id = f"{spell(source_id)}-{digest(order.identity, backend.sampling.with_temperature(), number)[:10]}"
        self._tagged(record, new_id, "machine", text.model, order.group)
        record["generation"] = {
            "source_id": source_id,
            **({"llm": backend.name} if text.model != backend.name else {}),
            "prompt": order.kind,
            **({"template": digest(self.template.text)[:10]} if self.template else {}),
            "words": order.subject.words,
            **({"opening_words": len(order.subject.opening.split())} if order.keeps_opening else {}),
            "number": number + 1,
            **backend.sampling.as_record(),
        }
        return record

    def _tagged(self, record: Record, identifier: Any, label: str, generator: str, group: str) -> Record:
        fields = self.fields
        put(record, "id", identifier)
        put(record, fields.label_field, label)
        put(record, fields.generator_field, generator)
        keep_group(record, fields, group)
        return record

    def _preview(self, record: Record) -> list[Record]:
        previews = []
        for order in self._orders(record):
            calls = [(order.commission(0, f"[the {order.kind} from the first step]"), self.per_prompt)]
            unseen = 0.0
            if order.kind in EXTRACTIONS:
                calls.insert(0, (order.notes(), 1))
                unseen = order.notes().words * TOKENS_A_WORD * self.per_prompt
            read = round(unseen + sum(len(call.prompt) / CHARACTERS_A_TOKEN * times for call, times in calls))
            written = round(sum((call.words + SLACK_WORDS) * TOKENS_A_WORD * times for call, times in calls))
            self.estimate.replies += sum(times for _, times in calls)
            self.estimate.prompt_tokens += read
            self.estimate.completion_tokens += written
            previews.append(
                {
                    "source_id": self._source_id(order),
                    "generator": order.backend.name,
                    "prompt": order.kind,
                    "prompts": [call.prompt for call, _ in calls],
                    "prompt_tokens": read,
                    "completion_tokens": written,
                }
            )
        return previews
