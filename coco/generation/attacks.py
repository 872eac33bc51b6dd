"""coco-perturb: edited copies of each record."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from ..errors import RecordError
from ..stream.codec import spell
from ..stream.fields import Fields, Record
from ..stream.items import with_error
from ..stream.job import Transform, Worker, each_record
from ..text.perturb import DEFAULT_RATE, UNEDITED, perturb
from .models import Models
from .prompts import paraphrase_prompt
from .records import keep_group, put, with_new_text
from .writing import Paraphrase, Written

PARAPHRASE = "paraphrase"


@dataclass
class PerturbJob:
    """`models` holds the one model that paraphrases, and is None unless `ops` has that edit."""

    ops: tuple[str, ...]
    fields: Fields = field(default_factory=Fields)
    rate: float = DEFAULT_RATE
    seed: int = 0
    models: Models | None = None

    command: ClassVar[str] = "coco-perturb"

    @property
    def batch_size(self) -> int:
        return self.models.texts_a_round if self.models else 32

    def signature(self) -> dict[str, Any]:
        return {
            "op": self.ops,
            "rate": self.rate,
            "seed": self.seed,
            **(self.models.signature() if self.models else {}),
        }

    def start(self, worker: Worker) -> Transform:
        if not self.models:
            return each_record(self._copies)
        self.models.require_instructions("--op paraphrase", "Choose another --llm.")
        return self.models.guarded(self._with_paraphrases)

    def _copies(self, record: Record) -> list[Record]:
        """All but the paraphrase."""
        text = self.fields.text(record)
        self.fields.group(record)  # a wrong --group-field is better found before a paraphrase is paid for
        return [
            self._copy(record, op, None, {})
            if op == UNEDITED
            else self._copy(record, op, perturb(text, op, self.rate, self.seed), {"rate": self.rate, "seed": self.seed})
            for op in self.ops
            if op != PARAPHRASE
        ]

    def _with_paraphrases(self, records: Sequence[Record]) -> Sequence[list[Record] | RecordError]:
        assert self.models
        backend = self.models.backends[0]
        results = each_record(self._copies)(records)
        good = [
            (record, copies, self.fields.text(record))
            for record, copies in zip(records, results, strict=True)
            if isinstance(copies, list)
        ]
        commissions = [
            Paraphrase(paraphrase_prompt(text), len(text.split()), "", source=text) for *_, text in good if text.strip()
        ]
        rewritten = iter(self.models.write(backend, commissions))
        for record, copies, text in good:
            paraphrase = next(rewritten) if text.strip() else text
            writer = paraphrase.model if isinstance(paraphrase, Written) else backend.name
            copies.insert(
                self.ops.index(PARAPHRASE),
                self._copy(record, PARAPHRASE, str(paraphrase), {"llm": writer, **backend.sampling.as_record()})
                if isinstance(paraphrase, str)
                else with_error(record, self.command, f"no paraphrase from {backend.name}: {paraphrase}"),
            )
        return results

    def _copy(self, record: Record, op: str, text: str | None, settings: dict[str, Any]) -> Record:
        fields = self.fields
        copy = dict(record) if text is None else with_new_text(record, text, fields)
        keep_group(copy, fields, fields.group(record))
        earlier = spell(fields.get(record, "attack") or UNEDITED)
        put(copy, "attack", "+".join(name for name in (earlier, op) if name != UNEDITED) or UNEDITED)
        if settings:
            copy["perturbation"] = settings
        return copy
