"""coco-explain's figures, its page in a real browser, and coco-parse's graphs in real Graphviz."""

import json
import math
import re
import shutil
from pydoc_data.topics import topics

import numpy as np
import pytest
import torch
from playwright.sync_api import sync_playwright

import coco
from coco.page.writer import PAGE_MARK, Page
from coco.scoring.explanation import Explainer, strongest_words
from coco.scoring.scaling import logistic
from coco.stream import canvas
from coco.stream.guards import check_replaceable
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
    return coco.load()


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


def test_by_default_the_tokens_own_logits_explain(default):
    found = explained(default, f"{HUMAN} {MACHINE}", steps=None, windows=None)
    first, second = (
        [t["attribution"] for t in found["tokens"] if (t["start"] > len(HUMAN)) == side] for side in (0, 1)
    )
    assert found["method"] == "token-logits" and np.mean(first) < np.mean(second) > 0
    assert found["baseline"] + total(found) == pytest.approx(found["log_odds"])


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


@pytest.mark.needs("chromium")
def test_the_page_in_a_browser(shell, tmp_path):
    texts = {"machine": MACHINE, "<b>human</b>": HUMAN, "hostile": HOSTILE}
    texts["machine"] += "\n\n> <i>Quoted</i> words."
    records = [*({"id": name, "text": text} for name, text in texts.items()), {"text": ""}]
    done = shell("coco-explain -m fast --html page.html -o out.jsonl", records, cwd=tmp_path, status=1)
    assert done.stdout == "" and "article" not in (tmp_path / "out.jsonl").read_text()
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "page.html").as_uri())
        assert len(requests) == 1 and page.locator("script, img").count() == 0
        assert page.locator("nav a").all_inner_texts() == ["machine", "hostile", "<b>human</b>"]
        assert page.locator("article h2").all_inner_texts() == ["machine", "hostile", "<b>human</b>"]
        assert "could not be scored: 1" in page.inner_text("body")
        assert page.inner_text("li").startswith("stdin:4: the text is empty")
        for number, text in enumerate(texts.values(), 1):
            shown = " ".join(page.locator(f"#text-{number} .text").all_inner_texts())
            assert shown.split() == text.replace("\x1b", "\\u001b").split()
        assert all(words in page.inner_text("#text-1 .verdict") for words in ("Flagged", "up to 1 in 100"))
        assert all(words in page.inner_text("#text-3 .verdict") for words in ("No verdict", "under 25 words"))
        assert page.inner_text("#text-1 mark") == MACHINE and page.locator("#text-2 mark").count() == 0
        label = page.locator("#text-1 .text .aside").evaluate("part => getComputedStyle(part, '::before').content")
        assert label == '"Set aside: quotation"'
        assert not page.is_visible("#text-1 svg") and "score" not in page.inner_text("#text-1")
        page.click("#text-1 summary")
        assert page.is_visible("#text-1 svg") and "threshold" in page.inner_text("#text-1")
        graph = coco.parse([MACHINE])[0]
        for relation in ("inner", "inter"):
            assert page.locator(f"#text-1 path.{relation}").count() == sum(e[2] == relation for e in graph["edges"]) > 0
        page.emulate_media(media="print")
        style = "element => getComputedStyle(element).textDecorationStyle"
        assert [page.locator(f".words .{side}").first.evaluate(style) for side in ("for", "against")] == [
            "solid",
            "dotted",
        ]
        page.set_viewport_size({"width": 360, "height": 400})
        page.emulate_media(media="screen")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.get_by_role("link", name="hostile").click()
        assert abs(page.locator("#text-3").bounding_box()["y"]) < 2


@pytest.mark.parametrize(
    "line",
    [
        *(f"coco-explain -m fast a.pdf {flags}" for flags in ("--html no/p.html", "--html p -o p", "--html -")),
        "coco-explain -m fast --html *.pdf",
        "coco-explain -m fast a.pdf -o page.html",
        "coco-stats --plot *.pdf",
    ],
)
def test_a_page_or_plot_that_cannot_be_written_safely_is_refused_first(shell, tmp_path, line):
    essays = dict.fromkeys(["a.pdf", "b.pdf"], HUMAN)
    for name, text in essays.items():
        (tmp_path / name).write_text(text)
    shell(f"{line} --input-format text", cwd=tmp_path, status=2)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == essays


def test_an_earlier_page_or_plot_is_replaced(tmp_path):
    with Page(tmp_path / "page.html") as page:
        page.write(0)
    check_replaceable("--html", tmp_path / "page.html", PAGE_MARK)
    for suffix in canvas.SUFFIXES:
        with canvas.picture(tmp_path / f"plot{suffix}", 1, 1):
            pass
        canvas.check_plot_path(tmp_path / f"plot{suffix}")
    with pytest.raises(coco.UsageError, match="did not make"):
        check_replaceable("--html", tmp_path / "plot.svg", PAGE_MARK)


def test_the_page_withholds_an_uncalibrated_verdict_on_one_word(shell, tmp_path, make_texts):
    shell("coco-train --method ngrams -o model", make_texts(40, 0), cwd=tmp_path)
    (tmp_path / "answers.csv").write_text("text\nvibrant\n")
    shell("coco-explain -m model --threshold 0 answers.csv --html page.html", cwd=tmp_path)
    page = (tmp_path / "page.html").read_text()
    assert "No verdict" in page and "Flagged as" not in page and "<bdi>answers.csv:2</bdi>" in page


def test_the_strongest_are_whole_words_each_named_once():
    text = "Deputies said no, he said"
    parts = [(0, 3, 1), (3, 8, 1.5), (9, 13, 2), (14, 16, -3), (16, 17, 0), (21, 25, 2)]
    tokens = [dict(zip(("start", "end", "attribution"), each, strict=True)) for each in parts]
    assert [strongest_words(text, tokens, side) for side in (1, -1)] == [["said", "Deputies"], ["no"]]


@pytest.mark.skipif(not torch.cpu.get_capabilities().get("avx2"), reason="int8 needs AVX2")
def test_an_8_bit_model_keeps_its_score_and_is_explained_in_full_precision():
    small, full = (coco.load(precision=precision) for precision in ("int8", "fp32"))
    found, exact = (explained(model, MACHINE, steps=4) for model in (small, full))
    assert logistic(found["log_odds"]) == pytest.approx(small.predict([MACHINE])[0]["score"])
    assert found["log_odds"] != exact["log_odds"]
    assert found["convergence_error"] == pytest.approx(exact["convergence_error"], abs=0.05)


@pytest.mark.needs("dot")
def test_graphviz_reads_the_graph_with_its_names_as_text(shell):
    name = 'a "b" \\N &amp; \\'
    drawn = json.loads(shell("coco-parse --format dot | dot -Tjson", [{"id": name, "text": MACHINE}]).stdout)
    graph = coco.parse([MACHINE])[0]
    assert [step["text"] for step in drawn["_ldraw_"] if "text" in step] == [name]
    assert [each["label"] for each in drawn["objects"] if "nodes" not in each] == [n["text"] for n in graph["nodes"]]
    assert sorted("style" in edge for edge in drawn["edges"]) == sorted(e[2] == "inter" for e in graph["edges"])


def test_a_files_ending_chooses_dot_and_its_labels_hold_no_half_markup(shell, tmp_path):
    shell("coco-parse -o graph.dot", [{"text": "We met <b>Ann</b> Lee in Paris."}], cwd=tmp_path)
    assert re.findall(r"\[label=(.*)\]", (tmp_path / "graph.dot").read_text()) == ['"ann lee"', '"Paris"']
