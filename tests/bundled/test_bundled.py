"""What the bundled models promise, whatever their exact weights. The machine texts are model-written."""

import json
import os
import pty
import re
import subprocess
import sys
import textwrap
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from pydoc_data.topics import topics

import pytest

import coco
from coco.text.perturb import perturb

ROOT = Path(__file__).parents[2]
MACHINE = json.loads((ROOT / "examples/machine.jsonl").read_text().splitlines()[0])["text"]
HUMAN = " ".join(topics["objects"].split()[5:260])
GERMAN = (
    "Am Montag fuhren wir mit dem ersten Zug nach Hamburg, weil meine Schwester dort eine neue Wohnung gefunden hatte. "
    "Es regnete den ganzen Tag, und am Abend waren alle Kisten nass, aber niemand hat sich beschwert."
)


@pytest.fixture(scope="module", params=["default", "fast"])
def model(request):
    return coco.load(request.param)


def test_plain_cases_get_the_right_verdict(model):
    machine, human = model.predict([MACHINE, HUMAN])
    assert (machine["label"], human["label"]) == ("machine", "human")
    assert machine["p_value"] < 0.01 < human["p_value"]


def test_nothing_that_normalising_removes_moves_a_score(model):
    disguises = [perturb(MACHINE, op, 0.3, 0) for op in ("lookalike", "zero-width", "whitespace")]
    forms = ["\ufeff" + textwrap.fill(MACHINE, 60).replace("\n", "\r\n"), f"<p>{MACHINE}</p>"]
    plain, *others = model.predict([MACHINE, *disguises, *forms, MACHINE.replace("hybrid", "**hybrid**")])
    assert {(each["score"], each["label"]) for each in others} == {(plain["score"], "machine")}
    assert [each["warnings"] for each in others[:2]] == [["obfuscated"]] * 2


def test_text_outside_the_calibration_is_never_accused(model):
    code = Path(textwrap.__file__).read_text().partition("def _handle_long_word")[2].split('"""')[2]
    found = model.predict(["Love it!", GERMAN, re.sub("#.*", "", code)], threshold=0)
    assert [(each["label"], each["p_value"]) for each in found] == [("uncertain", None)] * 3
    assert [each["warnings"][0] for each in found] == ["short", "not-english", "not-prose"]


def test_a_score_ignores_its_neighbours(model):
    assert model.predict(["Hi.", HUMAN, MACHINE])[2]["score"] == pytest.approx(model.predict([MACHINE])[0]["score"])


def test_attribution_warns_where_it_contradicts_the_verdict(model):
    words = MACHINE.split()
    # From all of one to all of the other, so that some lie between even odds and the threshold.
    texts = [" ".join(words[:count] + HUMAN.split()[: 60 - count]) for count in range(0, 61, 2)]
    contradictions = [
        (named["generator"] == "human") != (verdict["label"] == "human")
        for named, verdict in zip(model.attribute(texts, closed=True), model.predict(texts), strict=True)
    ]
    assert set(contradictions) == {True, False}
    assert ["detector-disagrees" in each["warnings"] for each in model.attribute(texts, closed=True)] == contradictions


def test_the_bundled_models_are_small():
    assert 1e6 < sum(path.stat().st_size for path in (ROOT / "coco/bundled").rglob("*") if path.is_file()) < 30e6


def test_a_machines_passage_in_a_human_text_is_found(model):
    [found] = model.predict([f"{HUMAN}\n\n{MACHINE}"], spans=True)
    *others, last = found["spans"]
    assert last["start"] == len(HUMAN) + 2 and last["score"] > max(each["score"] for each in others)
    assert {each["label"] for each in others} == {"human"}
    if model.folder.name == "default":  # For `fast`, human passages score as high too often.
        assert (last["label"], found["warnings"]) == ("machine", ["mixed"])
        assert found["machine_share"] == pytest.approx(len(MACHINE) / len(HUMAN + MACHINE), abs=0.01)


def test_capitals_accents_and_fillers_hide_no_machine(model):
    disguises = [MACHINE.upper(), MACHINE.translate(str.maketrans("aeiou", "ạẹịọụ")), MACHINE.replace(" ", "\u3164")]
    assert [each["label"] for each in model.predict(disguises)] == ["machine"] * 3


def test_the_cascade_leaves_only_the_doubtful_text_to_default():
    found = coco.load("cascade").predict([HUMAN, MACHINE])
    assert [(each["stage"], each["label"]) for each in found] == [("fast", "human"), ("default", "machine")]
    assert found[0]["model"] == found[1]["model"] and found[0]["model"].startswith("cascade-")


IMPORTS = """
import sys, coco
model = coco.load(sys.argv[1], device="cpu")
model.predict(["Alice went to Paris."], spans=True), model.attribute(["Alice went to Paris."])
print({"torch", "transformers", *["spacy"] * (model.method.graph is None)} & set(sys.modules))
"""


@pytest.mark.parametrize("name", ["default", "fast"])
def test_scoring_loads_no_torch_and_leaves_nothing_in_the_home_folder(shell, tmp_path, name):
    """ONNX Runtime would keep its telemetry there."""
    from huggingface_hub.constants import HF_HUB_CACHE

    places = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path), "HF_HUB_CACHE": HF_HUB_CACHE}
    assert shell(f"{sys.executable} - {name}", IMPORTS, env=places | {"ORT_DISABLE_TELEMETRY": "0"}).stdout == "set()\n"
    assert not list(tmp_path.iterdir())


def test_without_the_encoder_the_message_names_fast(shell, tmp_path):
    offline = dict.fromkeys(("HF_HOME", "HF_HUB_CACHE", "COCO_CACHE"), str(tmp_path)) | {"HF_HUB_OFFLINE": "1"}
    assert "-m fast" in shell("coco-predict", [{"text": HUMAN}], env=offline, status=2).stderr


def test_a_run_on_a_terminal_ends_with_the_base_rate(tmp_path, write_jsonl):
    texts = write_jsonl(tmp_path / "texts.jsonl", [{"text": MACHINE}] + [{"text": HUMAN}] * 39)
    screen, terminal = pty.openpty()
    subprocess.run(["coco-predict", "-m", "fast", texts], stdout=subprocess.DEVNULL, stderr=terminal, check=True)
    assert b"flagged 1 of 40; 0.4 expected by chance" in os.read(screen, 65536)
    for end in (screen, terminal):
        os.close(end)


def test_the_python_api_gives_what_the_commands_write(shell):
    [record] = shell("coco-parse | coco-predict -m fast | coco-attribute -m fast", [{"text": HUMAN}]).records
    fast = coco.load("fast")
    found = [*coco.parse([HUMAN]), *fast.predict([HUMAN]), *fast.attribute([HUMAN])]
    assert found == [record[name] for name in ("graph", "prediction", "attribution")]


def test_once_the_encoder_is_cached_nothing_is_asked_of_the_hub(shell):
    coco.load("default")
    asked = []

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            self.send_error(404)

        do_GET = do_HEAD

    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        done = shell("coco-predict", [{"text": "Hello."}], env={"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}"})
        hub.shutdown()
    assert asked == [] and "prediction" in done.records[0]
