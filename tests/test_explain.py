"""coco-explain's figures, its page in a real browser, and coco-parse's graphs in real Graphviz."""

import json
import math
import shutil
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import coco
from coco.methods.protocol import Runtime
from coco.scoring.explanation import Explainer
from coco.scoring.folder import ModelFolder
from coco.scoring.model import Model
from coco.scoring.scaling import logistic
from coco.text.normalise import normalise

HUMAN = " ".join(topics["objects"].split()[6:90])  # by Python's authors
MACHINE = (
    "In today's rapidly evolving world, remote work has transformed how Microsoft and Google collaborate. Moreover, "
    "it is crucial to recognize that Microsoft fosters innovation and enhances productivity. Ultimately, by embracing "
    "flexibility, Google can unlock new opportunities and navigate the complex landscape of modern work."
)
HOSTILE = '<script>document.title="x"</script> <img src="pixel.png"> &amp; "q" \x1b[31m 😀 ﬁne\r\nAlice met **Bob**.'


@pytest.fixture(scope="module")
def default():
    return Model(ModelFolder.open("default"), Runtime(gradients=True))


def explained(model, text, steps=32, windows=0):
    [scored] = model.score([normalise(text)])
    return Explainer(model, steps, windows)(scored)


def total(explanation):
    return sum(token["attribution"] for token in explanation["tokens"])


@pytest.mark.parametrize("method", ["ngrams", "word-svm", "char-svm"])
def test_a_linear_models_tokens_and_its_bias_make_up_the_score(shell, tmp_path, make_texts, method):
    shell(f"coco-train --method {method} -o model", make_texts(40, 0), cwd=tmp_path)
    model = coco.load(tmp_path / "model")
    [knot] = model.folder.scaling
    bias = model.method._tensors["bias"][0] * knot["slope"] + knot["shift"]
    for text in (HUMAN * 9, MACHINE, HOSTILE, "no no no no", "a"):
        found = explained(model, text)
        assert (found["method"], found["baseline"]) == ("exact", pytest.approx(bias, abs=1e-4))
        assert logistic(bias + total(found)) == pytest.approx(model.predict([text])[0]["score"], abs=1e-4)
    text = "The muddy road and the vibrant house."
    weight = {text[each["start"] : each["end"]]: each["attribution"] for each in explained(model, text)["tokens"]}
    assert weight["y" if method == "char-svm" else "muddy"] < 0 < weight["v" if method == "char-svm" else "vibrant"]


@pytest.mark.parametrize("text", [HUMAN, MACHINE])
def test_removing_the_top_tenth_moves_the_score_further_than_a_random_tenth(default, text):
    found = explained(default, text)
    tokens, side = found["tokens"], math.copysign(1, found["log_odds"])
    assert abs(found["convergence_error"]) < 0.1 * sum(abs(token["attribution"]) for token in tokens)

    def fall_without(chosen):
        gone = {place for number in chosen for place in range(tokens[number]["start"], tokens[number]["end"])}
        [scored] = default.score([normalise("".join(c for place, c in enumerate(text) if place not in gone))])
        return side * (found["log_odds"] - default.scaling.log_odds(scored.reading.margin, scored.words))

    count, random = len(tokens) // 10, np.random.default_rng(0)
    top = np.argsort([-side * token["attribution"] for token in tokens])[:count]
    assert fall_without(top) > np.mean([abs(fall_without(random.permutation(len(tokens))[:count])) for _ in range(5)])


def test_offsets_are_into_the_text_as_it_came_and_disguises_change_nothing(default):
    disguised = "  " + MACHINE.replace("crucial", "cru\u200bсial").replace("Moreover", "**Moreover**")
    plain, found = (explained(default, text, steps=2) for text in (MACHINE, disguised))
    assert [each["attribution"] for each in found["tokens"]] == [each["attribution"] for each in plain["tokens"]]
    assert {"Moreover", "cru\u200bсial"} <= {disguised[each["start"] : each["end"]] for each in found["tokens"]}
    edges = [each[side] for each in explained(default, HOSTILE, steps=2)["tokens"] for side in ("start", "end")]
    assert edges == sorted(edges) and edges[-1] == len(HOSTILE)


def test_a_long_text_is_scored_whole_and_explained_in_part(default):
    text = f"{HUMAN} {MACHINE} " * 4
    found = explained(default, text, steps=2, windows=1)
    assert logistic(found["log_odds"]) == pytest.approx(default.predict([text])[0]["score"])
    assert 50 < len(found["tokens"]) <= default.method.window_tokens and found["unexplained"] != 0


def test_records_keep_their_fields_and_the_verdict_is_coco_predicts(shell):
    records = [{"text": MACHINE, "extra": 1}, {"body": "none"}]
    good, bad = shell("coco-predict -m fast | coco-explain -m fast", records, status=1).records
    assert good["extra"] == 1 and good["prediction"].items() <= good["explanation"].items()
    assert "coco_error" in bad and "explanation" not in bad


def test_the_page_in_a_browser(shell, tmp_path):
    texts = {"machine": MACHINE, "<b>human</b>": HUMAN, "hostile": HOSTILE}
    records = [*({"id": name, "text": text} for name, text in texts.items()), {"text": ""}]
    done = shell("coco-explain -m fast --html page.html -o out.jsonl", records, cwd=tmp_path, status=1)
    assert done.stdout == "" and "article" not in (tmp_path / "out.jsonl").read_text()
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "page.html").as_uri())
        assert len(requests) == 1 and page.locator("script, img").count() == 0
        assert page.locator("nav a").all_inner_texts() == list(texts)
        assert "could not be scored: 1" in page.inner_text("body")
        for number, text in enumerate(texts.values(), 1):
            shown = " ".join(page.locator(f"#text-{number} .text").all_inner_texts())
            assert shown.split() == text.replace("\x1b", "\\u001b").split()
        assert all(words in page.inner_text("#text-1 .verdict") for words in ("Flagged", "up to 1 in 100"))
        assert all(words in page.inner_text("#text-3 .verdict") for words in ("No verdict", "under 25 words"))
        graph = coco.parse([MACHINE])[0]
        for relation in ("inner", "inter"):
            assert page.locator(f"#text-1 path.{relation}").count() == sum(e[2] == relation for e in graph["edges"]) > 0
        page.emulate_media(media="print")
        style = "element => getComputedStyle(element).textDecorationStyle"
        assert [page.locator(f".text .{side}").first.evaluate(style) for side in ("for", "against")] == [
            "solid",
            "dotted",
        ]
        page.set_viewport_size({"width": 360, "height": 400})
        page.emulate_media(media="screen")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.get_by_role("link", name="hostile").click()
        assert abs(page.locator("#text-3").bounding_box()["y"]) < 2


@pytest.mark.parametrize("options", ["--html essay.txt", "--html no/page.html", "--html same -o same"])
def test_a_page_that_cannot_be_written_safely_is_refused_first(shell, tmp_path, options):
    (tmp_path / "essay.txt").write_text(HUMAN)
    shell(f"coco-explain -m fast essay.txt {options}", cwd=tmp_path, status=2)
    assert [(file.name, file.read_text()) for file in Path(tmp_path).iterdir()] == [("essay.txt", HUMAN)]


def test_graphviz_reads_the_graph_with_its_names_as_text(shell):
    name = 'a "b" \\N &amp; \\'
    drawn = json.loads(shell("coco-parse --format dot | dot -Tjson", [{"id": name, "text": MACHINE}]).stdout)
    graph = coco.parse([MACHINE])[0]
    assert [step["text"] for step in drawn["_ldraw_"] if "text" in step] == [name]
    assert [each["label"] for each in drawn["objects"] if "nodes" not in each] == [n["text"] for n in graph["nodes"]]
    assert sorted("style" in edge for edge in drawn["edges"]) == sorted(e[2] == "inter" for e in graph["edges"])
