"""coco-estimate on scores drawn from known distributions."""

import json
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

from coco.errors import RecordError, UsageError
from coco.evaluation.breakdown import value_of
from coco.evaluation.plots import plot_shares
from coco.evaluation.shares import Reference, Shares, Verdict
from coco.scoring.calibration import Calibration
from coco.stream.faults import Tally
from coco.stream.fields import Fields
from coco.stream.source import Source

MEANS = {"human": -3, "machine": 3}


def scores(label, count, seed=0, shift=0.0):
    return expit(np.random.default_rng([seed, len(label)]).normal(MEANS[label] + shift, 1.5, count)).tolist()


def verdict(score, label=None, warnings=(), model="toy-1", **others):
    label = label or ("machine" if score >= 0.95 else "human")
    return {**others, "prediction": {"label": label, "score": score, "warnings": list(warnings), "model": model}}


def dump(human, machine, seed=1, shift=0.0, **others):
    """`shift` brings the classes closer, as an unfamiliar genre does."""
    sides = {"human": scores("human", human, seed, shift), "machine": scores("machine", machine, seed, -shift)}
    return [verdict(score, **others) | {"label": truth} for truth, own in sides.items() for score in own]


def saved_reference(words=100):
    return [{"label": label, "source": "", "scores": scores(label, 500), "words": [words] * 500} for label in MEANS]


@pytest.fixture
def estimate(tmp_path, write_jsonl):
    def run(records, by=(), labelled=None, reference=None):
        if labelled:
            source = Source((write_jsonl(tmp_path / "labelled.jsonl", labelled),))
            reference = Reference.of_records(source, "prediction", Tally())
        shares = Shares(by, "prediction", lambda _: reference or Reference.of_model(saved_reference(), None, "toy-1"))
        shares.read(Source((write_jsonl(tmp_path / "scored.jsonl", records),)), Tally())
        return list(shares.reports())

    return run


@pytest.mark.parametrize("machine", [0, 50, 300, 1000])
def test_the_share_is_found_where_flags_fall_short(estimate, machine):
    [own] = estimate(dump(1000 - machine, machine), labelled=dump(500, 500, seed=2))
    [unfamiliar] = estimate(dump(1000 - machine, machine, shift=0.7))
    for found in (own, unfamiliar):
        assert found["share"] == pytest.approx(machine / 1000, abs=0.03)
        assert found["low"] <= machine / 1000 <= found["high"]
        assert found["flagged"] <= 0.6 * machine
        assert found["warnings"] == []


def test_the_interval_narrows_with_more_texts_until_only_the_genre_is_in_doubt(estimate):
    def width(count, **options):
        [found] = estimate(dump(7 * count, 3 * count), **options)
        return found["high"] - found["low"]

    assert width(2) > width(500) > 2 * width(500, labelled=dump(1000, 1000, seed=2))


def test_scores_between_the_classes_fit_neither(estimate):
    assert estimate([verdict(0.5 + n / 10_000) for n in range(300)])[0]["warnings"] == ["fits-neither"]


def test_the_purity_of_what_is_kept(estimate):
    records = dump(1400, 600)
    [found] = estimate(records, labelled=dump(1000, 1000, seed=2))
    assert [each["threshold"] for each in found["keep_human"]] == [None, 0.5, 0.1, 0.01]
    for each in found["keep_human"]:
        kept = [record["label"] for record in records if record["prediction"]["score"] < (each["threshold"] or 0.95)]
        assert each["kept"] == len(kept)
        assert each["purity"] == pytest.approx(kept.count("human") / len(kept), abs=0.02)
        assert each["low"] <= each["purity"] <= each["high"]


def test_short_posts_are_pooled_and_other_languages_are_not(estimate):
    suspect = float(np.quantile(scores("human", 500), 0.96))
    posts = {"one": (1, ["short"]), "many": (12, ["short"]), "french": (12, ["short", "not-english"])}
    records = [verdict(suspect, "uncertain", why, author=name) for name, (n, why) in posts.items() for _ in range(n)]
    french, many, one = estimate(records, by=["author"])
    assert (many["share"], many["uncertain"], french["p_value"]) == (None, 12, None)
    assert one["p_value"] == pytest.approx(0.04, abs=0.005)
    assert many["p_value"] < 0.011


def test_a_writer_who_is_a_little_unusual_is_not_accused_by_writing_much(estimate):
    [found] = estimate([verdict(score) for score in scores("human", 2000, seed=3, shift=1)])
    assert found["p_value"] > 0.05


def test_a_p_value_tells_the_band_of_a_text_that_was_dropped():
    bands = [sorted(scores("human", count)) for count in (300, 401)]
    saved = {"fpr": 0.01, "headroom": 1, "edges": [25, 100], "scores": bands}
    reference = Reference.of_model(saved_reference(), saved, "toy-1")
    p_values = [Calibration(**saved).p_value(0.3, words) for words in (30, 500)]
    assert [reference.place(Verdict("human", 0.3, p, False, None))[0] for p in [*p_values, None]] == [0, 1, 2]


@pytest.mark.parametrize(
    ("value", "unit", "group"),
    [
        ("2024-05-31T23:59:59-07:00", "month", "2024-05"),
        ("2024/5/3 10:00", "day", "2024-05-03"),
        (20240531120000, "month", "2024-05"),
        (1717199999, "day", "2024-05-31"),
        ("1717199999123", "day", "2024-05-31"),
        (999999999000.0, "year", "2001"),
        ("Fri, 31 May 2024 10:00:00 GMT", "month", "2024-05"),
        ("01/02/2024", "year", "2024"),
        (None, "year", None),
        ("https://WWW.Example.org:80/a", "site", "example.org"),
        ("example.org/a", "site", "example.org"),
    ],
)
def test_dates_and_addresses_as_dumps_have_them(value, unit, group):
    assert value_of(Fields(), {"at": value}, f"at:{unit}") == group


@pytest.mark.parametrize("value", ["01/02/2024", 2024, "2024-13-01", "yesterday"])
def test_a_month_is_never_guessed(value):
    with pytest.raises(RecordError, match="no month beyond doubt"):
        value_of(Fields(), {"at": value}, "at:month")


@pytest.mark.parametrize(
    ("records", "options", "cause"),
    [
        ([verdict(0.1), verdict(0.1, model="toy-2")], {}, "scored.jsonl:2 was scored by toy-2"),
        ([verdict(0.1, model="toy-2")], {"labelled": dump(30, 30)}, "the reference by toy-1"),
        ([verdict(0.1)], {"labelled": dump(30, 5)}, "30 human and 5 machine"),
        ([verdict(0.1)], {"labelled": dump(30, 30, shift=6)}, "--human-label"),
        ([verdict(0.1)], {"by": ["site"]}, "no record has a value for --by site"),
        ([{"text": "a"}], {}, "Run coco-predict first"),
        ([], {}, "no scored record"),
    ],
)
def test_what_would_give_a_figure_without_meaning_is_refused(estimate, records, options, cause):
    with pytest.raises(UsageError, match=cause):
        estimate(records, **options)


def test_the_command_groups_counts_and_draws(shell, tmp_path, write_jsonl):
    write_jsonl(tmp_path / "labelled.jsonl", dump(200, 200, seed=2))
    records = [*dump(50, 50, url="b.org/1", at="2024-02-01"), *dump(100, 0, url="b.org/2", at="2024-01-09")]
    records += [verdict(0.9, "uncertain", url="b.org", at="2024-02-02"), {"url": "b.org", "at": "2024-02-03"}]
    line = "coco-estimate --reference labelled.jsonl --by url:site --by at:month --plot shares.svg"
    january, february = shell(line, records, cwd=tmp_path, status=1).records
    assert (january["by"], january["value"]) == (["url:site", "at:month"], ["b.org", "2024-01"])
    assert (january["low"], february["share"]) == (0, pytest.approx(0.5, abs=0.05))
    assert [february[name] for name in ("n", "uncertain", "errors")] == [102, 1, 1]
    assert "<!-- b.org -->" in (tmp_path / "shares.svg").read_text()
    plot_shares([(["$a$"], january), ([None], february)], ["name"], tmp_path / "bars.svg")
    assert ET.parse(tmp_path / "bars.svg").getroot().tag.endswith("svg")


def test_a_bundled_model_is_found_from_its_records(shell):
    texts = (Path(__file__).parents[2] / "examples/machine.jsonl").read_text()
    [found] = shell("coco-predict -m fast | coco-estimate", texts).records
    assert found["n"] == texts.count("\n")
    assert found["share"] > 0.5
    other = shell("coco-estimate", [verdict(0.1, model="fast-00000000")], status=2)
    assert "scored by fast-00000000, but the reference by fast-" in other.stderr


def test_a_trained_model_carries_its_reference(shell, tmp_path, write_jsonl, make_texts):
    for seed, name in enumerate(("train", "valid", "dump")):
        write_jsonl(tmp_path / f"{name}.jsonl", make_texts(60, seed))
    shell("coco-train --method ngrams train.jsonl --valid valid.jsonl -o model", cwd=tmp_path)
    shell("coco-predict -m model dump.jsonl --drop text -o scored.csv", cwd=tmp_path)
    assert "50.0%" in shell("coco-estimate -m model scored.csv --format table", cwd=tmp_path).stdout
    assert "with -m" in shell("coco-estimate scored.csv", cwd=tmp_path, status=2).stderr
    description = Path(tmp_path, "model/coco.json")
    description.write_text(json.dumps(json.loads(description.read_text()) | {"reference": None}))
    assert "has no reference scores" in shell("coco-estimate -m model scored.csv", cwd=tmp_path, status=2).stderr
