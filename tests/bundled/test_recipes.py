"""The bundled recipes, from end to end on made-up corpora, with a tiny stored model in place of the released one."""

import gzip
import json
import shutil
import sys
import tarfile
import tomllib
from dataclasses import replace
from pathlib import Path

import pytest

import coco
from coco.store.folder import ModelFolder

ROOT = Path(__file__).parents[2]
RECIPES = ROOT / "coco/bundled"
NAMES = {"human": "human", "alpha": "gpt-5", "beta": "kimi-k2"}


@pytest.fixture(scope="module")
def place(tmp_path_factory, shell, make_texts):
    folder, recipe = tmp_path_factory.mktemp("recipes"), tomllib.loads((RECIPES / "default.toml").read_text())
    for seed, name in enumerate(path for key in ("files", "valid", "calibration") for path in recipe[key]):
        records = make_texts(*(160, seed, ["human"]) if "calibration" in name else (30, seed, list(NAMES)))
        for number, record in enumerate(records):
            record |= {"generator": NAMES[record["generator"]], "domain": "roads", "source": f"{seed}-{number % 2}"}
            if "polished" in name and record["label"] == "machine":
                record |= {"label": "polished", "word_change": 0.7}
            if "coauthored" in name and record["label"] == "machine":
                opening = f"{records[number // 3 * 3]['text']} "
                text = opening + record["text"]
                record |= {"label": "mixed", "text": text, "machine_spans": [[len(opening), len(text)]]}
        (path := folder / name.removeprefix("$DATA/")).parent.mkdir(exist_ok=True)
        path.write_bytes(gzip.compress("".join(json.dumps(record) + "\n" for record in records).encode()))
    with tarfile.open(ROOT / "tests/stored/format-1/models.tar.xz") as archive:
        archive.extractall(folder / "stored", filter="data")
    shutil.copytree(folder / "stored/coco", folder / recipe["from"])
    shorter = "--blend ./fast --epoch-size 240 --precision fp32"
    where = {"cwd": folder, "env": {"DATA": str(folder), "OMP_NUM_THREADS": "1"}}
    for command in (f"{RECIPES}/fast.toml -o fast", f"{RECIPES}/default.toml -o default {shorter}"):
        assert "no use for" not in shell(f"coco-train --settings {command}", **where).stderr
    return folder


@pytest.mark.parametrize("name", ["fast", "default"])
def test_a_recipe_makes_a_calibrated_model_that_finds_passages_and_names_families(place, make_texts, name):
    model = coco.load(place / name)
    human, machine = (record["text"] for record in make_texts(2, 99, sentences=(12, 12)))
    clean, shared, flagged = model.predict([human, f"{human} {machine}", machine], spans=True)
    assert (clean["label"], clean["machine_share"], flagged["label"], flagged["machine_share"]) == (
        "human",
        0,
        "machine",
        1,
    )
    assert [span["label"] for span in shared["spans"]] == ["human", "machine"]
    assert shared["spans"][1]["start"] == pytest.approx(len(human), abs=80)
    assert shared["machine_share"] == pytest.approx(len(machine) / len(human + machine), abs=0.05)
    assert model.attribute([machine], closed=True)[0]["generator"] == "gpt"
    assert {group["label"] for group in model.folder.reference} == {"human", "machine"}


def test_passages_come_free_only_from_the_network(place):
    [free], [not_asked] = (coco.load(place / name).predict(["The road was wet."]) for name in ("default", "fast"))
    assert "machine_share" in free and "machine_share" not in not_asked


def test_the_cascade_is_calibrated_as_one_model_and_names_its_stage(place, make_texts, monkeypatch):
    monkeypatch.setattr(sys, "path", [str(ROOT), *sys.path])
    from tools.cascade import cascade_fields

    default, fast = (ModelFolder.open(place / name) for name in ("default", "fast"))
    fields = cascade_fields(default, fast, tomllib.loads((RECIPES / "default.toml").read_text()), place)
    replace(default.copy_to(place / "cascade"), **fields).write()
    texts = [record["text"] for record in make_texts(40, 98)]
    both, first, second = (coco.load(place / name).predict(texts) for name in ("cascade", "fast", "default"))
    assert [each["stage"] for each in both[1::2]] == ["default"] * 20
    assert sum(each["stage"] == "fast" for each in both[::2]) >= 12
    for found, by_fast, by_default in zip(both, first, second, strict=True):
        assert found["score"] == (by_fast if found["stage"] == "fast" else by_default)["score"]
    assert len({each["model"] for each in both} - {second[0]["model"]}) == 1
    cascade = coco.load(place / "cascade")
    assert cascade.compare(*texts[:2])["score"] == coco.load(place / "default").compare(*texts[:2])["score"]


@pytest.mark.parametrize("name", ["fast", "default"])
def test_a_bundled_model_was_made_with_its_recipes_options(name):
    recipe, used = tomllib.loads((RECIPES / f"{name}.toml").read_text()), ModelFolder.open(name).training
    for option in recipe.keys() - {"files", "valid", "calibration", "from", "exclude"}:
        assert used[option.replace("-", "_")] == recipe[option]
