"""Writes coco/bundled/cascade.json, which makes `-m cascade` of the two bundled models.

python -m tools.cascade $DATA

`fast` clears a text that it scores lower than it does 15% of its human calibration texts. The two stages are then
calibrated as one model, on the texts of the recipe of `default`.
"""

import json
import sys
import tomllib
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from coco.fitting.calibrating import calibrate, score_all
from coco.fitting.seen import seen_by
from coco.fitting.train import calibration_sample
from coco.fitting.validating import FITTING_TEXTS, reference_of
from coco.reading.protocol import Placement
from coco.scoring.scorer import Scorer
from coco.store.folder import CASCADE, ModelFolder
from coco.stream.faults import Tally
from coco.stream.source import Source
from coco.training.data import TrainingData, read_examples, read_human_texts
from coco.training.settings import Settings

HUMANS_CLEARED = 0.85
BUNDLED = Path(__file__).parents[1] / "coco/bundled"


def cascade_fields(default: ModelFolder, fast: ModelFolder, recipe: dict[str, Any], data: Path) -> dict[str, Any]:
    def source(name: str) -> Source:
        return Source(tuple(path.replace("$DATA", str(data)) for path in recipe[name]))

    assert fast.calibration
    bound = float(np.quantile(np.concatenate(fast.calibration["scores"]), HUMANS_CLEARED))
    model = Scorer(replace(default, cleared_below=bound), Placement())
    settings = Settings(
        target=recipe["target"], class_map=recipe["class-map"], calibration_size=recipe["calibration-size"]
    )
    humans = read_human_texts(source("calibration"), Tally(), CASCADE)
    sample = calibration_sample(humans, seen_by(default.path), default.uncertain_when, settings)
    calibration = calibrate(model, sample, recipe["headroom"], sys.stderr.isatty())

    valid = [each for each in read_examples(source("valid"), settings, Tally()) if not each.machine_spans]
    examples = TrainingData(default.classes, [], valid, []).valid_sample(FITTING_TEXTS)
    scored = score_all(model, [example.text for example in examples], "valid", sys.stderr.isatty())
    rows = [(example, each.score, each.words) for example, each in zip(examples, scored, strict=True) if each]
    reference = reference_of(*zip(*rows, strict=True))
    return {"name": CASCADE, "cleared_below": bound, "calibration": asdict(calibration), "reference": reference}


if __name__ == "__main__":
    recipe = tomllib.loads((BUNDLED / "default.toml").read_text())
    fields = cascade_fields(ModelFolder.open("default"), ModelFolder.open("fast"), recipe, Path(sys.argv[1]))
    (BUNDLED / "cascade.json").write_text(json.dumps(fields) + "\n")
