"""A bundled model's recipe with six human sources and one family of generators left out, and how it does on those.

python bench/held_out.py $DATA

The trial of `default` is a short one: it has a tenth of the training, and a third of the calibration texts.
"""

import json
import os
from pathlib import Path

from running import Record, arguments, header, read, row, scored, shell, write

from coco.evaluation.class_map import ClassMap
from coco.scoring.calibration import Calibration, band_of
from coco.text.checks import count_words
from coco.text.normalise import normalise

SOURCES = {"counsel-chat", "jobs", "medquad", "oanc", "openstax", "senate"}
FAMILY = "gemini"
HEADROOMS = (1, 1.5, 2, 3)
RECIPES = Path(__file__).parents[1] / "coco" / "bundled"


def main() -> None:
    given = arguments(__doc__, ("fast", "default"))
    family_of = ClassMap.load("families").map
    for part in given.parts:
        thinning = 3 if part == "default" else 1
        data, model = given.runs / f"held-out-{part}-data", given.runs / f"held-out-{part}"
        for name in ("general/train", "general/valid", "edited/train", "humans/train", "humans/calibration"):
            records = read(given.data / f"{name}.jsonl.gz")
            kept = [r for r in records if r["source"] not in SOURCES and family_of(r["generator"]) != FAMILY]
            path = data / f"{name}.jsonl.gz"
            path.parent.mkdir(parents=True, exist_ok=True)
            step = 1 if name.endswith("train") else thinning**2 if name.endswith("valid") else thinning
            shell(f"gzip -n1 < {write(path.with_suffix(''), kept[::step])} > {path}")
        os.environ["DATA"] = str(data)
        shorter = f"--epoch-size 5600 --calibration-share 0.03 --blend {given.runs}/held-out-fast"
        shell(f"coco-train --settings {RECIPES}/{part}.toml -o {model} --resume {shorter if thinning > 1 else ''}")

        humans = [record for record in read(given.data / "humans/train.jsonl.gz") if record["source"] in SOURCES]
        machines = [record for record in read(given.data / "general/valid.jsonl.gz") if record["label"] == "machine"]
        strangers = [record for record in machines if family_of(record["generator"]) == FAMILY]
        probe = write(data / "probe.jsonl", humans[::thinning] + strangers)
        results = read(scored(f"coco-predict -m {model}", probe, model.with_suffix(".jsonl")))
        saved = json.loads((model / "coco.json").read_text())["calibration"]
        header(
            f"`{part}`, headroom", f"{len(humans[::thinning]):,} humans: flagged", f"{len(strangers)} {FAMILY}: found"
        )
        for headroom in HEADROOMS:
            calibration = Calibration(**saved | {"headroom": headroom})
            row(f"{headroom:g}", *(flagged(results, label, calibration) for label in ("human", "machine")))
        unfamiliar = write(data / "strangers.jsonl", strangers)
        named = read(scored(f"coco-attribute -m {model}", unfamiliar, model.with_suffix(".named.jsonl")))
        unknown = sum(record["attribution"]["generator"] == "unknown" for record in named)
        print(f"\n{FAMILY} called unknown: {unknown / len(named):.3f}")


def flagged(results: list[Record], label: str, calibration: Calibration) -> float:
    thresholds = calibration.thresholds(calibration.fpr)
    own = [record for record in results if record["label"] == label]
    return sum(
        record["prediction"]["label"] != "uncertain"
        and record["prediction"]["score"]
        >= thresholds[band_of(count_words(normalise(record["text"]).text), calibration.edges)]
        for record in own
    ) / len(own)


if __name__ == "__main__":
    main()
