"""Calibration, spans, attribution and the model folder, with small models trained here."""

import itertools
import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

import coco
from coco.fitting.calibrating import thinned
from coco.fitting.scales import fit_shifts
from coco.scoring import jobs
from coco.scoring.attribution import Attribution
from coco.scoring.calibration import Calibration, allowed_above, texts_needed
from coco.scoring.passages import likeliest_sides
from coco.text.normalise import normalise

WRITERS = ("human", "alpha", "beta")


@pytest.fixture(scope="module")
def place(tmp_path_factory, shell, make_texts, write_jsonl):
    folder = tmp_path_factory.mktemp("scoring")
    write_jsonl(folder / "train.jsonl", make_texts(300, 0, WRITERS))
    write_jsonl(folder / "test.jsonl", make_texts(30, 1, WRITERS))
    write_jsonl(folder / "humans.jsonl", make_texts(320, 2, ["human"], (3, 25)))
    shell("coco-train train.jsonl --method ngrams --target generator --max-tokens 100 -o who", cwd=folder)
    return folder


@pytest.mark.parametrize(("count", "rate"), [(298, 0.01), (299, 0.01), (1200, 0.01), (60, 0.05), (200_000, 0.05)])
def test_the_allowance_is_the_binomial_bound(count, rate):
    allowed = allowed_above(count, rate)
    assert binom.cdf(allowed, count, rate) <= 0.05 < binom.cdf(allowed + 1, count, rate)


def test_one_percent_takes_299_texts():
    assert texts_needed(0.01) == 299


def test_a_threshold_keeps_its_promise_19_times_in_20():
    samples = np.sort(np.random.default_rng(0).random((400, 600)))
    true_rates = np.array([1 - Calibration(0.02, 1, [25], [each.tolist()]).thresholds(0.02)[0] for each in samples])
    assert 0.01 < np.mean(true_rates > 0.02) < 0.08


def test_a_p_value_is_the_share_of_its_own_band_that_scores_as_high():
    calibration = Calibration(0.5, 1, [25, 50], [[0.1, 0.2, 0.3], [0.7, 0.8, 0.9]])
    assert [calibration.p_value(*case) for case in [(0.2, 30), (0.5, 30), (0.5, 5000)]] == [3 / 4, 1 / 4, 1]


@given(st.lists(st.floats(-5, 5), min_size=1, max_size=8))
def test_the_division_into_spans_is_the_best_of_all(evidence):
    def worth(sides):
        return np.dot(evidence, sides) - 1.5 * sum(a != b for a, b in itertools.pairwise(sides))

    best = max(map(worth, itertools.product([False, True], repeat=len(evidence))))
    assert worth(likeliest_sides(evidence, 1.5)) == pytest.approx(best, abs=1e-9)


def test_calibrating_states_a_rate_and_changes_no_score(shell, place):
    assert "coco-calibrate" in shell("coco-predict -m who --fpr 0.05 test.jsonl", cwd=place, status=2).stderr
    assert "299" in shell("head -99 humans.jsonl | coco-calibrate -m who --fpr 0.01 -o few", cwd=place, status=2).stderr
    [report] = shell("coco-calibrate -m who humans.jsonl -o calibrated", cwd=place).records
    assert (report["texts"], report["fpr"]) == (320, 0.01)
    texts = [json.loads(line)["text"] for line in (place / "humans.jsonl").read_text().splitlines()]
    before, model = coco.load(place / "who").predict(texts), coco.load(place / "calibrated")
    assert [each["score"] for each in model.predict(texts)] == [each["score"] for each in before]
    assert model.name != before[0]["model"]
    flagged = [sum(each["label"] == "machine" for each in model.predict(texts, fpr=rate)) for rate in (0.01, 0.2)]
    assert flagged[0] == 0 and 25 < flagged[1] < 64
    assert "can promise" in shell("coco-predict -m calibrated --fpr 0.001 test.jsonl", cwd=place, status=2).stderr


def test_texts_that_a_model_learnt_from_never_calibrate_it(shell, place):
    shell("coco-train test.jsonl --method bayes --target generator --blend who --blend-share 0.5 -o heir", cwd=place)
    for model in ("who", "heir"):
        refused = shell(f"coco-calibrate -m {model} train.jsonl -o leaky", cwd=place, status=2)
        assert "learns from all the calibration texts" in refused.stderr
    [report] = shell("head -40 humans.jsonl | coco-calibrate -m who - train.jsonl -o mixed", cwd=place).records
    assert (report["texts"], report["left_out"]) == (40, 100)
    shell("coco-train test.jsonl --method ngrams --calibration test.jsonl -o leaky", cwd=place, status=2)
    assert not (place / "leaky").exists()


def test_a_model_whose_human_scores_tie_says_that_it_may_never_flag(shell, place):
    trained = shell("coco-train train.jsonl --method tree --calibration humans.jsonl --fpr 0.01 -o tree", cwd=place)
    assert "may never flag" in trained.stderr


def test_a_small_valid_scales_scores_by_its_whole_texts(shell, place, make_texts, write_jsonl):
    valid = make_texts(40, 9, sentences=(20, 20))
    shell(f"coco-train train.jsonl --valid {write_jsonl(place / 'v.jsonl', valid)} --method ngrams -o one", cwd=place)
    assert [knot["words"] for knot in coco.load(place / "one").folder.scaling] == [len(valid[0]["text"].split())]


def test_spans_tile_the_text_as_it_came_and_find_the_machines_half(place, make_texts):
    human, machine = (record["text"] for record in make_texts(2, 5, sentences=(21, 21)))
    opening = f"# **Notes**\r\n\r\n{human.replace(' and ', '  and ')}\r\n\r\n"
    [found] = coco.load(place / "who").predict([opening + machine + "\n"], spans=True)
    first, second = found["spans"]
    assert (first["label"], second["label"], found["warnings"]) == ("human", "machine", ["mixed"])
    assert (first["start"], first["end"], second["end"]) == (0, second["start"], len(opening + machine) + 1)
    assert abs(first["end"] - len(opening)) < 150


def test_a_text_of_many_pairs_is_read_once_and_memory_is_bounded(monkeypatch):
    monkeypatch.setattr(jobs, "REMEMBERED_CHARACTERS", 2000)
    read = []
    score = jobs.remembering(lambda texts, _: [read.append(each.text) or each.text.upper() for each in texts])
    for batch in ("abca", "cb", "a"):
        assert score([normalise(text) for text in batch], []) == list(batch.upper())
    assert read == list("abca")


def test_a_class_that_is_named_too_seldom_is_shifted_up():
    random, labels = np.random.default_rng(0), np.repeat([0, 1, 2], [600, 300, 100])
    logits = 2 * np.eye(3)[labels] + random.normal(size=(1000, 3)) + [0, -2, 2]
    named = (logits + fit_shifts(logits, labels)).argmax(axis=1)
    assert np.bincount(named) == pytest.approx([600, 300, 100], abs=20)
    human, rare, common = fit_shifts(logits, labels, detect_first=True)
    assert human == 0 and common < 0 < rare


def test_an_empty_text_gets_an_error_and_loses_its_old_verdict(shell, place):
    records = [{"text": " \u200b\n", "prediction": {"label": "machine"}}, {"text": "The road was wet."}]
    bad, good = shell("coco-predict -m who", records, cwd=place, status=1).records
    assert "empty" in bad["coco_error"]["message"] and "prediction" not in bad
    assert good["prediction"]["warnings"] == ["short"]


@pytest.mark.parametrize(("bad", "cause"), [("", "empty"), (None, "NoneType"), (b"Bytes.", "bytes")])
def test_a_bad_text_raises_or_on_request_has_an_error_in_its_place(place, bad, cause):
    model = coco.load(place / "who")
    for call in (model.predict, model.attribute):
        with pytest.raises(coco.RecordError, match=f"text 1.*{cause}"):
            call(["Fine.", bad])
        first, error, last = call(["Fine.", bad, "Fine."], return_errors=True)
        assert isinstance(error, coco.RecordError) and [first] == [last] == call(["Fine."])


def test_an_unknown_precision_is_named(place):
    with pytest.raises(coco.UsageError, match=r"float32.*fp32"):
        coco.load(place / "who", precision="float32")


def test_resuming_a_finished_run_with_new_calibration_texts_calibrates(shell, place):
    command = "coco-train train.jsonl --method ngrams -o later --resume"
    shell(f"{command} && {command} --overwrite --calibration humans.jsonl", cwd=place)
    assert coco.load(place / "later").folder.calibration["fpr"] == 0.01
    assert "already complete" in shell(f"{command} --calibration humans.jsonl", cwd=place).stderr


def test_attribution_names_known_writers_and_not_strangers(shell, place):
    [figures] = shell("coco-attribute -m who --closed test.jsonl | coco-eval", cwd=place).records
    assert figures["macro_f1"] == 1
    stranger, model = ["Rain fell on Tuesday, so nobody came to market. " * 5], coco.load(place / "who")
    assert model.attribute(stranger)[0]["generator"] == "unknown"
    [closed] = model.attribute(stranger, closed=True, top=1)
    assert list(closed["scores"]) == [closed["generator"]]


@pytest.mark.parametrize(
    ("chances", "is_unknown"),
    [
        ([0.1, 0.8, 0.05, 0.05], False),
        ([0.1, 0.4, 0.25, 0.25], True),
        ([0.7, 0.1, 0.1, 0.1], False),
        ([0.4, 0.2, 0.2, 0.2], True),
    ],
)
def test_a_generator_is_unknown_where_the_chances_spread(chances, is_unknown):
    assert Attribution(1, 0, [], 0, 0.5, unknown_above_entropy=0.8).is_unknown(np.array(chances)) == is_unknown


def test_pairs_are_told_apart_in_either_order(shell, place):
    shell("coco-split test.jsonl -o pairs --shares 0:0:1 --pairs --pair-count 60", cwd=place)
    compared = shell("coco-attribute -m who --pairs pairs/test.jsonl", cwd=place).records
    assert shell("coco-eval", compared).records[0]["f1"] > 0.9
    first = compared[0]
    assert coco.load(place / "who").compare(first["text_b"], first["text_a"]) == first["attribution"]


def test_the_forest_learns_and_is_blended_by_value(shell, place):
    shell("coco-train train.jsonl --method forest --target generator --blend who --blend-share 0.25 -o mix", cwd=place)
    assert shell("coco-attribute -m mix --closed test.jsonl | coco-eval", cwd=place).records[0]["macro_f1"] > 0.9
    files = {str(path.relative_to(place / "mix")) for path in (place / "mix").rglob("*.*")}
    assert files == {"coco.json", "weights.safetensors", "blend/coco.json", "blend/weights.safetensors", "seen.npy"}


def test_stored_trees_vote_as_scikit_learns_do(make_texts):
    from sklearn.ensemble import RandomForestClassifier

    from coco.methods.classifiers import FOREST, as_arrays
    from coco.methods.style import Style
    from coco.reading.protocol import Placement
    from coco.reading.texts import Preparer
    from coco.stats.style import style_features
    from coco.text.normalise import normalise

    records = make_texts(90, 3, WRITERS)
    rows = [list(style_features(record["text"]).values()) for record in records]
    original = RandomForestClassifier(7, random_state=0).fit(rows[:60], [each["generator"] for each in records[:60]])
    forest = Style(
        FOREST, {"features": list(style_features(""))}, as_arrays([t.tree_ for t in original.estimators_]), Placement()
    )
    outputs = forest.logits(Preparer(forest)(normalise(record["text"])) for record in records[60:])
    assert outputs.vectors**2 == pytest.approx(original.predict_proba(rows[60:]), abs=1e-3)


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("coco.json", lambda data: data[:50], "damaged"),
        ("coco.json", lambda data: data.replace(b'"format": 2', b'"format": 99'), "later version"),
        ("weights.safetensors", lambda data: data[:5000], "damaged"),
    ],
)
def test_a_broken_model_is_named(shell, place, tmp_path, name, damage, message):
    file = shutil.copytree(place / "who", tmp_path / "model") / name
    file.write_bytes(damage(file.read_bytes()))
    finished = shell("coco-predict -m model", [{"text": "Hello."}], cwd=tmp_path, status=2)
    assert message in finished.stderr and not finished.stdout


def test_thinning_bounds_each_band_and_leaves_a_small_one_whole():
    texts = [normalise("word " * words) for words in [30] * 3 + [60] * 9 + [300] * 20]
    assert [len(text.text.split()) for text in thinned(texts, 5)] == [30] * 3 + [60] * 5 + [300] * 5
    assert thinned(texts, 0) == texts
