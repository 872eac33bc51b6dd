"""A loaded model: texts in, verdicts out."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from itertools import islice, pairwise
from typing import Any, TypeVar

from safetensors import SafetensorError

from coco.errors import RecordError, UsageError
from coco.labels import HUMAN, MACHINE, UNCERTAIN, UNKNOWN
from coco.methods import method_class
from coco.methods.protocol import Method, Outputs, Runtime
from coco.scoring.attribution import Attribution
from coco.scoring.blend import Partner, blended
from coco.scoring.calibration import BANDS
from coco.scoring.folder import AS_IT_CAME, BLEND, ModelFolder, damaged
from coco.scoring.passages import PASSAGE_TOKENS, is_mixed, stretches
from coco.scoring.reading import Preparer, Reading, machine_margin, read
from coco.scoring.scaling import Scaling, logistic
from coco.scoring.verdicts import Rule
from coco.text.checks import count_words, text_warnings
from coco.text.normalise import Normalised
from coco.text.windows import Window

T = TypeVar("T")
Field = dict[str, Any]

TEXTS_AT_ONCE = 64
SHORT, MIXED, DISAGREEMENT = "short", "mixed", "detector-disagrees"
OUT_OF_SCOPE = (SHORT, "not-english", "not-prose")


def load_method(folder: ModelFolder, runtime: Runtime) -> Method:
    try:
        return method_class(folder.method).load(folder.path, folder.saved, folder.classes, runtime)
    except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
        raise damaged(folder.path, error) from error


def warnings_of(text: Normalised, words: int) -> list[str]:
    return ([SHORT] if words < BANDS[0] else []) + text_warnings(text)


class Scored:
    """One text that a model has read. `text` is the form that it read, and holds the way back to the offsets."""

    def __init__(self, text: Normalised, reading: Reading, normalised: Normalised) -> None:
        self.text, self.reading, self.normalised = text, reading, normalised
        self.words = count_words(normalised.text)
        self.warnings = warnings_of(normalised, self.words)


class Model:
    """`predict`, `attribute` and `compare` are the Python API. The commands use the steps beneath them."""

    def __init__(self, folder: ModelFolder, runtime: Runtime) -> None:
        self.folder, self.runtime = folder, runtime
        self.name = folder.identity()
        self.method = load_method(folder, runtime)
        self.prepare = Preparer(self.method)
        self.logits: Callable[[Iterable[Window]], Outputs] = self.method.logits
        self.partner: Partner | None = None
        if folder.blend_share:
            self.partner = Partner(load_method(ModelFolder.open(folder.path / BLEND), runtime), len(folder.classes))
            self.logits = blended(self.method, self.partner, folder.blend_share)
        self.scaling = Scaling(folder.scaling)

    def predict(
        self, texts: Iterable[str], *, fpr: float | None = None, threshold: float | None = None, spans: bool = False
    ) -> list[Field]:
        """Each text's `prediction`, as coco-predict writes it. An empty text raises RecordError."""
        rule = Rule(self.folder, fpr, threshold)
        return self._each(texts, lambda scored: self.prediction(scored, rule, spans))

    def attribute(self, texts: Iterable[str], *, closed: bool = False, top: int | None = None) -> list[Field]:
        """Each text's `attribution`, as coco-attribute writes it."""
        return self._each(texts, lambda scored: self.attribution(scored, closed, top))

    def compare(self, text_a: str, text_b: str) -> Field:
        """Whether two texts have one generator, as coco-attribute --pairs writes it."""
        return self.comparison(*self._each([text_a, text_b], lambda scored: scored))

    def _each(self, texts: Iterable[str], convert: Callable[[Scored], T]) -> list[T]:
        if isinstance(texts, str):
            raise TypeError("give a list of texts, not one string")
        remaining = iter(texts)
        results: list[T] = []
        while some := list(islice(remaining, TEXTS_AT_ONCE)):
            for scored in self.score([self.folder.normalise(text) for text in some]):
                if isinstance(scored, RecordError):
                    raise RecordError(f"text {len(results)}: {scored}")
                results.append(convert(scored))
        return results

    def read(self, wholes: Iterable[Window]) -> list[Reading | None]:
        return read(wholes, self.method.window_tokens, self.logits)

    def score(self, texts: Sequence[Normalised], graphs: Sequence[Any] | None = None) -> list[Scored | RecordError]:
        raw = self.folder.normalising == AS_IT_CAME
        forms = [text.as_it_came() if raw and text.text else text for text in texts]
        readings = self.read(map(self.prepare, forms, graphs or [None] * len(texts)))
        return [
            Scored(form, reading, text) if reading else RecordError("the text is empty, so it has no score.")
            for form, reading, text in zip(forms, readings, texts, strict=True)
        ]

    def machine_score(self, reading: Reading, words: int) -> float:
        return logistic(float(self.scaling.log_odds(reading.margin, words)))

    def prediction(self, scored: Scored, rule: Rule, spans: bool = False) -> Field:
        reading, warnings = scored.reading, scored.warnings
        margins = machine_margin(reading.window_logits, 0)
        if is_mixed(self.scaling.log_odds(margins, scored.words // len(margins)), reading.shares):
            warnings = [*warnings, MIXED]
        verdict = rule(self.machine_score(reading, scored.words), scored.words, warnings)
        field = verdict | {"warnings": warnings, "model": self.name}
        return field | {"spans": self._spans(scored, verdict, rule)} if spans else field

    def _spans(self, scored: Scored, verdict: Field, rule: Rule) -> list[Field]:
        """Short passages find where the text changes hands. Each stretch is then judged as a text of its own."""
        passages = scored.reading.whole.split(PASSAGE_TOKENS)
        evidence = [
            self.scaling.log_odds(reading.margin, count_words(reading.whole.text))
            for reading in filter(None, self.read(passages))
        ]
        parts, verdicts = stretches(passages, evidence), [verdict]
        if len(parts) > 1:
            verdicts = []
            for reading in filter(None, self.read(parts)):
                words = count_words(text := reading.whole.text)
                warnings = warnings_of(Normalised(text, text), words)
                verdicts.append(rule(self.machine_score(reading, words), words, warnings))
        cuts = [0, *(scored.text.to_original(*part.span)[0] for part in parts[1:]), len(scored.text.original)]
        return [
            {"start": start, "end": end, "score": each["score"], "label": each["label"]}
            for (start, end), each in zip(pairwise(cuts), verdicts, strict=True)
        ]

    @cached_property
    def _attribution(self) -> Attribution:
        return attribution_of(self.folder)

    @cached_property
    def _own_rule(self) -> Rule | None:
        return Rule(self.folder) if self.folder.classes[0] == HUMAN else None

    def attribution(self, scored: Scored, closed: bool, top: int | None) -> Field:
        fitted, warnings = self._attribution, list(scored.warnings)
        chances = fitted.chances(scored.reading.logits).tolist()
        ranked = sorted(zip(self.folder.classes, chances, strict=True), key=lambda pair: -pair[1])
        generator, confidence = ranked[0]
        if not closed and (confidence < fitted.unknown_below or set(warnings) & set(self.folder.uncertain_when)):
            generator = UNKNOWN
        if self._own_rule:
            prediction = self.prediction(scored, self._own_rule)
            warnings = list(prediction["warnings"])
            side = HUMAN if generator == HUMAN else MACHINE
            if generator != UNKNOWN and prediction["label"] not in (side, UNCERTAIN):
                warnings.append(DISAGREEMENT)
        return {"generator": generator, "scores": dict(ranked[:top]), "warnings": warnings, "model": self.name}

    def comparison(self, a: Scored, b: Scored) -> Field:
        fitted = attribution_of(self.folder, pairs=True)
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
