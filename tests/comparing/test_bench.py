"""coco-bench, from a split corpus to its table."""

import csv
import io
import json
import shutil

import pytest

GENERATORS = ("human", "alpha", "beta")


def mislabelled(records, every):
    """Some texts get the next one's words, so that no figure is perfect."""
    texts = [each["text"] for each in records]
    return [each | {"text": texts[n + 1] + " So."} if n % every == 1 else each for n, each in enumerate(records)]


@pytest.fixture(scope="module")
def place(tmp_path_factory, shell, make_texts, write_jsonl):
    place = tmp_path_factory.mktemp("bench")
    write_jsonl(place / "corpus.jsonl", mislabelled(make_texts(180, 0, GENERATORS, (2, 4)), 7))
    shell("coco-split corpus.jsonl -o data", cwd=place)
    return place


COMMAND = "coco-bench data --method ngrams --method fast --seeds 2 --train-size 40 --op delete -o runs"


@pytest.fixture(scope="module")
def rows(shell, place):
    return shell(COMMAND, cwd=place).records


def test_there_is_a_row_for_each_method_and_setting(rows):
    assert [(row["method"], row["attack"], row["train_size"], row["seeds"], row["trained"]) for row in rows] == [
        ("ngrams", "none", 40, 2, True),
        ("fast", "none", 40, 1, False),
        ("ngrams", "delete", 40, 2, True),
        ("fast", "delete", 40, 1, False),
    ]
    for row in rows:
        for name in ("accuracy", "balanced_accuracy", "f1", "auroc", "recall", "fpr"):
            assert 0 <= row[name]["low"] <= row[name]["mean"] <= row[name]["high"] <= 1
            assert row[name]["low"] < row[name]["high"]
            assert ("p_value" in row[name]) == (row["method"] == "fast")
    assert rows[1]["auroc"]["difference"] == pytest.approx(rows[1]["auroc"]["mean"] - rows[0]["auroc"]["mean"])


def test_the_figures_are_those_of_coco_eval(shell, place, rows):
    edited = f"coco-perturb --op delete data/test.jsonl | coco-predict -m runs/{rows[2]['runs'][1]}/model | coco-eval"
    [figures] = shell(edited, cwd=place).records
    for name in ("accuracy", "balanced_accuracy", "f1", "auroc", "recall", "fpr"):
        assert rows[2][name]["by_seed"][1] == pytest.approx(figures[name]), name


def test_finished_runs_are_reused_wherever_the_corpus_lies(shell, place, rows, tmp_path):
    shutil.copytree(place / "data", tmp_path / "moved")
    again = shell(COMMAND.replace(" data ", f" {tmp_path}/moved "), cwd=place)
    assert again.records == rows and "seed 0" not in again.stderr


def test_other_data_or_settings_reuse_nothing(shell, place, rows, tmp_path):
    def runs_of(options=""):
        command = f"coco-bench data --method 'ngrams{options}' --seeds 1 --train-size 40 -o {place}/runs"
        return shell(command, cwd=tmp_path).records[0]

    shutil.copytree(place / "data", tmp_path / "data")
    assert runs_of(" --augment 0.5")["runs"][0] not in rows[0]["runs"]
    # With the test labels swapped, the model stays and its figures turn over.
    test = [*map(json.loads, (tmp_path / "data/test.jsonl").read_text().splitlines())]
    swapped = [{"text": each["text"], "label": "human" if each["label"] == "machine" else "machine"} for each in test]
    (tmp_path / "data/test.jsonl").write_text("\n".join(map(json.dumps, swapped)))
    row = runs_of()
    assert row["runs"] == rows[0]["runs"][:1]
    assert row["auroc"]["mean"] == pytest.approx(1 - rows[0]["auroc"]["by_seed"][0])
    train = tmp_path / "data/train.jsonl"
    train.write_text(train.read_text().replace("road", "lane"))
    assert runs_of()["runs"][0] not in rows[0]["runs"]


def test_the_table_is_written_for_people_and_papers(shell, place, rows):
    figure = "{mean:.3f} ({low:.3f}–{high:.3f})".format(**rows[0]["balanced_accuracy"])
    shown = {form: shell(f"{COMMAND} --format {form}", cwd=place).stdout for form in ("table", "markdown", "latex")}
    assert figure in shown["table"] and "fast (untrained)" in shown["table"]
    assert f"| ngrams | none | {figure} |" in shown["markdown"]
    assert shown["latex"].startswith(r"\begin{table}") and r"95\% intervals" in shown["latex"]
    flat = [*csv.DictReader(io.StringIO(shell(f"{COMMAND} --format csv", cwd=place).stdout))]
    assert float(flat[1]["auroc.p_value"]) == pytest.approx(rows[1]["auroc"]["p_value"])


def test_a_failing_method_leaves_the_others_their_rows(shell, place, rows, tmp_path):
    (tmp_path / "vectors.txt").write_text("zebra 1 2\n")
    methods = f"--method 'embedding --vectors {tmp_path}/vectors.txt' --method ngrams"
    failed, good = shell(f"coco-bench data {methods} --seeds 2 --train-size 40 -o runs", cwd=place, status=1).records
    assert "no word" in failed["coco_error"]["message"] and "auroc" not in failed
    assert good["auroc"] == rows[0]["auroc"]


def test_any_target_gets_the_attribution_papers_figures(shell, place):
    [row] = shell("coco-bench data --target generator --method ngrams --seeds 1 -o runs", cwd=place).records
    guesses = {"macro_f1": 1 / 3, "pairs_f1_1_to_1": 0.5, "pairs_f1_1_to_8": 0.2, "detection_auroc": 0.5}
    for name, guess in guesses.items():
        assert guess + 0.1 < row[name]["mean"] <= 1, name


def test_imbalance_thins_only_the_training_texts(shell, place, rows):
    [row] = shell("coco-bench data --method ngrams --seeds 1 --human-share 0.125 -o runs", cwd=place).records
    train = map(json.loads, (place / "data/train.jsonl").read_text().splitlines())
    assert row["train_size"] == round(sum(each["label"] == "machine" for each in train) / 0.875)
    assert row["test_size"] == rows[0]["test_size"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("nowhere --method ngrams", "does not exist"),
        (". --method ngrams", "has no train.jsonl"),
        ("data --method ngram", "neither a method nor a model"),
        ("data --method 'ngrams --epoch 2'", "--epoch"),
        ("data --method 'fast --augment 0.5'", "tested as it is"),
        ("data --method ngrams --train-size 5000", "asks for more"),
        ("data --method fast --train-size 50", "need a method to train"),
    ],
)
def test_mistakes_are_refused_before_any_run(shell, place, tmp_path, arguments, cause):
    assert cause in shell(f"coco-bench {arguments} -o {tmp_path}/runs", cwd=place, status=2).stderr
    assert not (tmp_path / "runs").exists()
