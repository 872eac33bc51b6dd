"""Which threshold applies to a text, and the label that follows."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from coco.errors import UsageError
from coco.labels import HUMAN, MACHINE, UNCERTAIN
from coco.scoring.calibration import Calibration
from coco.store.folder import ModelFolder
from coco.text.checks import MOSTLY_SET_ASIDE

UNCALIBRATED_THRESHOLD = 0.5


class Judge:
    """Turns a score into a verdict. `fpr` is the false-positive rate that it promises, if any."""

    def __init__(self, folder: ModelFolder, fpr: float | None = None, threshold: float | None = None) -> None:
        if folder.classes[0] != HUMAN:
            raise UsageError(
                f"{folder.name} has no class called human, so it cannot tell human from machine. Use coco-attribute."
            )
        if fpr is not None and threshold is not None:
            raise UsageError("give --fpr or --threshold, not both.")
        if not (0 < (0.5 if fpr is None else fpr) < 1 and 0 <= (threshold or 0) <= 1):
            raise UsageError("--fpr and --threshold lie between 0 and 1.")
        self._calibration = calibration = Calibration.of_saved(folder.calibration)
        self._uncertain_when = {*folder.uncertain_when, MOSTLY_SET_ASIDE}
        if fpr is not None and calibration is None:
            raise UsageError(f"{folder.name} is not calibrated, so it can promise no --fpr. Run coco-calibrate first.")
        self.fpr: float | None = None
        self._fixed = UNCALIBRATED_THRESHOLD if threshold is None else threshold
        # Format 1 judged each passage as a text of its own.
        self.has_passages = bool(calibration.peaks) if calibration else folder.format > 1
        self.threshold: Callable[[int], float] = lambda words: self._fixed
        if calibration and threshold is None:
            self.fpr = fpr or calibration.fpr
            self.threshold = calibration.for_texts(self.fpr)

    @cached_property
    def passage_threshold(self) -> Callable[[int], float]:
        """For the passages of a text of each length."""
        return self._calibration.for_passages(self.fpr) if self._calibration and self.fpr else self.threshold

    def __call__(self, score: float, words: int, warnings: Sequence[str]) -> dict[str, Any]:
        threshold = self.threshold(words)
        if self._uncertain_when.intersection(warnings):
            return {"label": UNCERTAIN, "score": score, "threshold": threshold, "p_value": None}
        p_value = self._calibration.p_value(score, words) if self._calibration else None
        label = MACHINE if score >= threshold else HUMAN
        return {"label": label, "score": score, "threshold": threshold, "p_value": p_value}

    def chance_of_accusing(self) -> float | None:
        """How often a human text is flagged by chance: the promised rate, or else the calibration sample's."""
        if self.fpr is not None or self._calibration is None:
            return self.fpr
        return max(self._calibration.p_value(self._fixed, edge) for edge in self._calibration.edges)
