"""A loaded model: texts in, verdicts out."""

from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar, cast

from coco.errors import RecordError, UsageError
from coco.evaluation.class_map import FAMILIES, OTHER
from coco.labels import HUMAN, MACHINE, UNCERTAIN, UNKNOWN
from coco.reading.texts import machine_margin
from coco.scoring.attribution import Attribution
from coco.scoring.passages import is_mixed
from coco.scoring.scorer import TEXTS_AT_ONCE, Scored, Scorer
from coco.scoring.skipping import with_skipped
from coco.scoring.spans import as_spans, has_both_sides, judge_passages, machine_share
from coco.scoring.verdicts import Judge
from coco.store.folder import ModelFolder
from coco.text.checks import MOSTLY_SET_ASIDE

T = TypeVar("T")
Field = dict[str, Any]

MIXED, DISAGREEMENT = "mixed", "detector-disagrees"


class Model(Scorer):
    """`predict`, `attribute` and `compare` are the Python API. The commands use the steps beneath them.

    An empty text, or one that is no string, raises RecordError. With `return_errors` that stands in its place instead.
    """

    @cached_property
    def name(self) -> str:
        return self.folder.identity()

    def predict(
        self,
        texts: Iterable[str],
        *,
        fpr: float | None = None,
        threshold: float | None = None,
        spans: bool = False,
        whole: bool = False,
        return_errors: bool = False,
    ) -> list[Any]:
        """Each text's `prediction`, as coco-predict writes it."""
        judge = Judge(self.folder, fpr, threshold)
        return self._each(texts, lambda scored: self.prediction(scored, judge, spans), whole, return_errors)

    def attribute(
        self,
        texts: Iterable[str],
        *,
        closed: bool = False,
        top: int | None = None,
        whole: bool = False,
        return_errors: bool = False,
    ) -> list[Any]:
        """Each text's `attribution`, as coco-attribute writes it."""
        return self._each(texts, lambda scored: self.attribution(scored, closed, top), whole, return_errors)

    def compare(self, text_a: str, text_b: str, *, whole: bool = False) -> Field:
        """Whether two texts have one generator, as coco-attribute --pairs writes it."""
        return self.comparison(*self._each([text_a, text_b], lambda scored: scored, whole))

    def _each(
        self, texts: Iterable[str], convert: Callable[[Scored], T], whole: bool, return_errors: bool = False
    ) -> list[Any]:
        if isinstance(texts, str):
            raise TypeError("give a list of texts, not one string")
        remaining = iter(texts)
        results: list[T | RecordError] = []
        while some := list(islice(remaining, TEXTS_AT_ONCE)):
            forms = [self.folder.normalise(text if isinstance(text, str) else "", whole) for text in some]
            for text, scored in zip(some, self.score(forms), strict=True):
                if isinstance(scored, Scored):
                    results.append(convert(scored))
                    continue
                cause = scored if isinstance(text, str) else f"it is {type(text).__name__}, not a string."
                results.append(error := RecordError(f"text {len(results)}: {cause}"))
                if not return_errors:
                    raise error
        return results

    def prediction(self, scored: Scored, judge: Judge, spans: bool = False) -> Field:
        return with_skipped(self._judged(scored, judge, spans), scored.normalised)

    def _judged(self, scored: Scored, judge: Judge, spans: bool) -> Field:
        reading, warnings = scored.reading, scored.warnings
        verdict = judge(scored.score, scored.words, warnings)
        # A model that reads every token anyway gives its passages at no cost.
        parts = judge_passages(scored, verdict, judge) if spans or self._has_free_passages else None
        if parts and judge.has_passages and scored.passages:
            mixed = has_both_sides(parts, verdict["label"])
        else:
            margins = machine_margin(reading.window_logits, 0)
            mixed = is_mixed(scored.by.scaling.log_odds(margins, scored.words // len(margins)), reading.shares)
        field = verdict | {"warnings": [*warnings, MIXED] if mixed else warnings, "model": self.name}
        if self.folder.cleared_below is not None:
            field["stage"] = "default" if scored.by is self else "fast"
        if parts:
            field["machine_share"] = machine_share(parts)
        return field | {"spans": as_spans(scored.text, parts)} if parts and spans else field

    @cached_property
    def _has_free_passages(self) -> bool:
        return self.folder.saved.get("token_logits", False)

    @cached_property
    def _attribution(self) -> Attribution:
        return attribution_of(self.folder)

    @cached_property
    def _own_judge(self) -> Judge | None:
        return Judge(self.folder) if self.folder.classes[0] == HUMAN else None

    def attribution(self, scored: Scored, closed: bool, top: int | None) -> Field:
        fitted, warnings = self._attribution, list(scored.warnings)
        chances = fitted.chances(scored.reading.logits)
        ranked = sorted(zip(self.folder.classes, chances.tolist(), strict=True), key=lambda pair: -pair[1])
        generator = ranked[0][0]
        is_unfit = not {*self.folder.uncertain_when, MOSTLY_SET_ASIDE}.isdisjoint(warnings)
        is_rare_family = generator == OTHER and self.folder.training.get("class_map") == FAMILIES
        if not closed and (is_unfit or is_rare_family or fitted.is_unknown(chances)):
            generator = UNKNOWN
        if self._own_judge:
            prediction = self.prediction(scored, self._own_judge)
            warnings = list(prediction["warnings"])
            side = HUMAN if generator == HUMAN else MACHINE
            if generator != UNKNOWN and prediction["label"] not in (side, UNCERTAIN):
                warnings.append(DISAGREEMENT)
        field = {"generator": generator, "scores": dict(ranked[:top]), "warnings": warnings, "model": self.name}
        return with_skipped(field, scored.normalised)

    def comparison(self, a: Scored, b: Scored) -> Field:
        fitted = attribution_of(self.folder, pairs=True)
        if a.by is not self or b.by is not self:  # The stages of a cascade have different vectors.
            a, b = cast(list[Scored], self.score_fully([a.normalised, b.normalised]))
        score = fitted.pair_score(a.reading, b.reading)
        verdict = {"same": score >= fitted.pair_threshold, "score": score, "threshold": fitted.pair_threshold}
        return verdict | {"warnings": sorted({*a.warnings, *b.warnings}), "model": self.name}


def attribution_of(folder: ModelFolder, pairs: bool = False) -> Attribution:
    if folder.attribution is None:
        raise UsageError(
            f"{folder.name} tells only human from machine. Use coco-predict, or train with --target generator."
        )
    fitted = Attribution(**folder.attribution)
    if pairs and not fitted.pair_slopes:
        raise UsageError(f"{folder.name} had too few validation texts to fit --pairs. Train it with a larger --valid.")
    return fitted
