"""What earlier releases stored and offered still gives what it gave. The texts are model-written.

`layouts` has a tiny model of each method and each way of saving one, with the results that its release gave in fp32.
Its encoders and language models are random, and its larger matrices repeat a pattern so that the archive stays small.
"""

import json
import math
import shutil
import tarfile
from pathlib import Path

import click
import pytest
from coco_cli.main import main

import coco

STORED = Path(__file__).parent / "format-1"
LAYOUTS, BUNDLED, INTERFACE = (
    json.loads((STORED / f"{name}.json").read_bytes()) for name in ("layouts", "bundled", "interface")
)


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    """A folder for each archive. The released `fast` has the weights of the released `default`'s blend."""
    place = tmp_path_factory.mktemp("stored")
    for name, folder in {"models": "models", "layouts": "layouts", "default": "bundled", "fast": "bundled"}.items():
        with tarfile.open(STORED / f"{name}.tar.xz") as archive:
            archive.extractall(place / folder, filter="data")
    shutil.copy(place / "bundled/default/blend/weights.safetensors", place / "bundled/fast")
    return place


def log_odds(score):
    return math.log((score + 1e-9) / (1 - score + 1e-9))


def assert_kept(found, stored, where):
    """`found` may have fields that are new. Scores are compared as log odds, so that one near 0 or 1 still tells."""
    if isinstance(stored, dict):
        for name in stored:
            assert_kept(found[name], stored[name], f"{where}.{name}")
    elif isinstance(stored, list):
        assert len(found) == len(stored), where
        for place, each in enumerate(stored):
            assert_kept(found[place], each, f"{where}[{place}]")
    elif isinstance(stored, float):
        assert log_odds(found) == pytest.approx(log_odds(stored), abs=1e-3), where
    else:
        assert found == stored, where


def assert_same_results(model, texts, stored):
    found = {"predictions": model.predict(texts, spans=True)}
    if "attributions" in stored:
        found |= {"attributions": model.attribute(texts), "comparison": model.compare(*texts[:2])}
    assert_kept(found | {"id": found["predictions"][0]["model"]}, stored, stored["id"])


@pytest.mark.parametrize("name", LAYOUTS["models"])
def test_each_layout_keeps_its_id_and_results(unpacked, name):
    model = coco.load(unpacked / "layouts" / name, precision="fp32")
    assert_same_results(model, LAYOUTS["texts"], LAYOUTS["models"][name])


@pytest.mark.parametrize("name", BUNDLED["models"])
def test_a_copy_of_a_bundled_model_keeps_its_id_and_results(unpacked, name):
    model = coco.load(unpacked / "bundled" / name, precision="fp32")
    assert_same_results(model, BUNDLED["texts"], BUNDLED["models"][name])


@pytest.mark.parametrize("method", ["coco", "ngrams", "forest"])
def test_a_detector_keeps_its_results(unpacked, method):
    records = [json.loads(line) for line in (STORED / "records.jsonl").read_text().splitlines()]
    found = coco.load(unpacked / "models" / method, precision="fp32").predict(record["text"] for record in records)
    assert_kept(found, [record[method] for record in records], method)


def test_stored_graphs_are_read_and_not_built_again(shell):
    """Their recogniser is not at hand, and it found fewer entities than the built-in one would."""
    records = [json.loads(line) for line in (STORED / "graphs.jsonl").read_text().splitlines()]
    found = shell("coco-stats", records).records
    assert [each["stats"]["edges"] for each in found] == [len(each["graph"]["edges"]) for each in records]


@pytest.mark.parametrize("name", INTERFACE["commands"])
def test_released_flags_and_their_choices_remain(name):
    options = main.get_command(click.Context(main), name).params
    kinds = {flag: option.type for option in options for flag in (*option.opts, *option.secondary_opts)}
    for flag, choices in INTERFACE["commands"][name].items():
        assert flag in kinds
        for choice in choices:
            assert kinds[flag].convert(choice, None, None) in (choice, [choice])


def test_the_released_python_names_remain():
    assert set(INTERFACE["python"]) <= {name for name in coco.__all__ if hasattr(coco, name)}
