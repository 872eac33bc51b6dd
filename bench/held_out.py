"""The recipe of `fast` with some sources and three families of generators left out, and how it does on those.

python bench/held_out.py

It trains on every third text.
"""

import os
import tomllib
from dataclasses import replace
from pathlib import Path

from cards import family_of, grouped, share
from running import arguments, header, read, row, shell, write

import coco

SOURCES = {"airbnb", "editorials-nyt", "jobs", "medquad", "openstax", "pmc-abstracts", "senate", "un-debates"}
FAMILIES = {"grok", "kimi", "mistral"}
HEADROOMS = (1, 1.5, 2)
RECIPE = Path(__file__).parents[1] / "coco/bundled/fast.toml"


def main() -> None:
    given, recipe = arguments(__doc__), tomllib.loads(RECIPE.read_text())
    data, humans, strangers, known = given.runs / "held-out-data", [], [], []
    for name in (path.removeprefix("$DATA/") for key in ("files", "valid", "calibration") for path in recipe[key]):
        records, path = read(given.data / name), data / name
        kept = [r for r in records if r["source"] not in SOURCES and family_of(r["generator"]) not in FAMILIES]
        path.parent.mkdir(parents=True, exist_ok=True)
        shell(f"gzip -n1 < {write(path.with_suffix(''), kept[:: 3 if 'train' in name else 1])} > {path}")
        humans += [record for record in records if record["source"] in SOURCES and "train" in name]
        if name.startswith("recent/valid"):
            strangers = [record for record in records if family_of(record["generator"]) in FAMILIES]
            known = [record for record in kept if family_of(record["generator"]) not in ("human", "other")]
    os.environ["DATA"] = str(data)
    shell(f"coco-train --settings {RECIPE} -o {given.runs}/held-out --resume")

    model = coco.load(given.runs / "held-out")
    header("headroom", f"{len(humans):,} humans flagged", "in the worst source", f"{len(strangers)} strangers found")
    for headroom in HEADROOMS:
        model.folder = replace(model.folder, calibration=model.folder.calibration | {"headroom": headroom})
        for record, found in zip(both := humans + strangers, model.predict(r["text"] for r in both), strict=True):
            record["prediction"] = found
        worst, source = max((share(own), name) for name, own in grouped(humans, lambda r: r["source"]).items())
        row(f"{headroom:g}", share(humans), f"{worst:.3f}, {source}", share(strangers))
    header("families", "texts", "called unknown")
    for name, own in {"left out": strangers, "in training": known}.items():
        named = model.attribute(record["text"] for record in own)
        row(name, len(own), share(named, lambda each: each["generator"] == "unknown"))


if __name__ == "__main__":
    main()
