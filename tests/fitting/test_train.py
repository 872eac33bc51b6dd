"""coco-train through real processes, on a tiny real encoder."""

import json
import os
import shlex
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

import coco
from coco.graph.parser import Parser
from coco.graph.settings import GraphSettings
from coco.text.normalise import normalise

ROOT = Path(__file__).parents[2]
ONE_THREAD = {"OMP_NUM_THREADS": "1"}


@pytest.fixture(scope="module")
def place(tmp_path_factory, make_texts, write_jsonl):
    folder = tmp_path_factory.mktemp("training")
    for seed, (name, count) in enumerate({"train": 40, "valid": 11, "test": 20}.items()):
        write_jsonl(folder / f"{name}.jsonl", make_texts(count, seed))
    return folder


@pytest.fixture(scope="module")
def options(place, small_encoder):
    return (
        f"{place}/train.jsonl --valid {place}/valid.jsonl --encoder {small_encoder} --precision fp32 --epochs 4 "
        "--epoch-size 96 --patience 9 --max-tokens 64 --bank-size 16 --head-learning-rate 0.003"
    )


@pytest.fixture(scope="module")
def epochs(shell, place, options):
    """Trains `place/model`."""
    return shell(f"coco-train {options} -o {place}/model --device cpu --log-with tensorboard", env=ONE_THREAD).records


def weights(folder):
    return load_file(folder / "weights.safetensors")


def test_a_trained_model_tells_the_classes_apart(shell, place, epochs):
    assert [each["epoch"] for each in epochs] == [1, 2, 3, 4]
    assert not (place / "model.checkpoint").exists()
    assert list(place.glob("model.logs/**/*tfevents*"))
    scored = shell("coco-parse test.jsonl | coco-predict -m model/", cwd=place).records
    assert {each["prediction"]["threshold"] for each in scored} == {0.5}
    assert shell("coco-eval", scored).records[0]["accuracy"] >= 0.95
    # Neither parsing first nor the other texts matter.
    assert coco.load(place / "model").predict([scored[7]["text"]]) == [scored[7]["prediction"]]


def test_records_that_bring_their_graphs_need_no_recogniser(shell, tmp_path, small_encoder, make_texts):
    parser, records = Parser(GraphSettings(ner="hf:not/at-hand")), make_texts(40, 0)
    parser.recogniser = Parser().recogniser
    documents = parser.documents([normalise(record["text"], whole=True) for record in records])
    parsed = [record | {"graph": parser.graph(each)} for record, each in zip(records, documents, strict=True)]
    line = f"coco-train -o model --ner hf:not/at-hand --encoder {small_encoder} --epochs 1 --epoch-size 8"
    [epoch] = shell(line, parsed, cwd=tmp_path, env={"HF_HUB_OFFLINE": "1"}).records
    assert epoch["valid_texts"] and (tmp_path / "model/weights.safetensors").exists()


def test_training_reaches_the_encoder_and_the_graph_network(place, epochs, small_encoder):
    import torch

    from coco.methods.encoders import VARIANTS
    from coco.network.assembly import assemble
    from coco.reading.shapes import Shape
    from coco.training.settings import Settings

    shape = Shape.of_settings(Settings(encoder=str(small_encoder)).with_preset(True), 2)
    torch.manual_seed(0)
    first, last = (
        assemble(shape, VARIANTS["coco"], ["human", "machine"]).network.trained_state(),
        weights(place / "model"),
    )
    moved = {name: np.abs(last[name] - weight.numpy()).max() for name, weight in first.items() if "." in name}
    assert any("lora_B" in name for name in moved) and any("lstm" in name for name in moved)
    assert not {name: distance for name, distance in moved.items() if not 0 < distance < 2}


@pytest.mark.parametrize("count", [1, 2])
def test_a_start_that_no_epoch_beats_is_kept_with_a_warning(shell, options, tmp_path, count):
    ruinous = options.replace("--epochs 4", f"--epochs {count} --learning-rate 3")
    said = shell(f"coco-train {ruinous} -o model", cwd=tmp_path).stderr
    is_untrained = not any(each.any() for name, each in weights(tmp_path / "model").items() if "lora_B" in name)
    assert is_untrained == ("no epoch beat the start" in said) == (count > 1)


def test_the_end_of_a_long_text_counts(place, epochs, make_texts):
    human, machine = (record["text"] for record in make_texts(2, 9, sentences=(60, 60)))
    found = coco.load(place / "model").predict([human, f"{human} {machine}", machine])
    assert found[0]["score"] < found[1]["score"] < found[2]["score"]


def test_two_ranks_train_as_one_does(shell, place, options, epochs):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    launch = f"ACCELERATE_USE_CPU=1 accelerate launch --multi_gpu --num_processes 2 --main_process_port {port}"
    two = shell(f"{launch} coco-train {options} -o {place}/two", cwd=ROOT).records
    assert [(each["world_size"], each["valid_texts"]) for each in two] == [(2, 11)] * 4
    # The loss is of every rank's queries against its own bank, so it matches only if all hold the same keys.
    assert [each["loss"] for each in two] == pytest.approx([each["loss"] for each in epochs], abs=1e-3)


def test_a_launched_process_has_every_core_and_the_launchers_settings(shell, place, options):
    environment = "env -u OMP_NUM_THREADS ACCELERATE_GRADIENT_ACCUMULATION_STEPS=2"
    launch = f"{environment} accelerate launch --no_python --cpu --mixed_precision bf16"
    budget = options.replace("--epochs 4", "--minutes 0.0001").replace("--precision fp32", "")
    [epoch] = shell(f"{launch} coco-train {budget} -o {place}/launched").records
    assert (epoch["precision"], epoch["gradient_accumulation"]) == ("bf16", 2)
    assert epoch["threads"] == len(os.sched_getaffinity(0))


def test_an_interrupted_run_ends_at_the_same_weights(shell, place, options, epochs):
    command = f"coco-train {options} -o {place}/broken --checkpoint-seconds 0"
    for stop, status in ((signal.SIGINT, 130), (signal.SIGKILL, -9)):
        arguments = [*shlex.split(command), "--resume"]
        with subprocess.Popen(arguments, stdout=subprocess.PIPE, env=os.environ | ONE_THREAD) as process:
            process.stdout.readline()
            process.send_signal(stop)
        assert process.returncode == status
    assert "--resume" in shell(command, status=2).stderr
    assert "other seed" in shell(f"{command} --resume --seed 1", status=2).stderr
    resumed = shell(f"{command} --resume", env=ONE_THREAD).records
    assert resumed[0]["epoch"] >= 3 and resumed[-1]["loss"] == epochs[-1]["loss"]
    np.testing.assert_equal(weights(place / "broken"), weights(place / "model"))
    assert "already complete" in shell(f"{command} --resume").stderr


def test_the_bundled_model_adapts_to_new_texts(shell, place):
    short = "--epochs 1 --epoch-size 16 --bank-size 8 --max-tokens 32"
    shell(f"coco-train --from default train.jsonl --valid valid.jsonl {short} --inner chain -o adapted", cwd=place)
    old, new = weights(ROOT / "coco/bundled/default"), weights(place / "adapted")
    assert 0 < max(np.abs(new[name][..., : weight.shape[-1]] - weight).max() for name, weight in old.items()) < 0.01
    described = json.loads((place / "adapted/coco.json").read_text())
    assert (described["classes"], described["calibration"]) == (["human", "machine"], None)
    assert described["saved"]["graph"] == {"ner": "rules", "inner": "chain"}


def test_scoring_leaves_the_callers_thread_count(place, epochs):
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(3)
    coco.load(place / "model", precision="bf16").predict(["The road was wet."])
    with ThreadPoolExecutor() as pool:
        counts = [torch.get_num_threads(), pool.submit(torch.get_num_threads).result()]
    torch.set_num_threads(before)
    assert counts == [3, 3]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda n, record: {"label": "human"}, "only one class"),
        (lambda n, record: {"label": n % 2}, "--human-label"),
        (lambda n, record: {"label": None} if n == 5 else {}, "bad.jsonl:6"),
        (lambda n, record: {"split": "test" if n > 30 else "train"}, "--exclude split=test"),
    ],
)
def test_unusable_data_is_refused_before_training(shell, tmp_path, make_texts, write_jsonl, change, message):
    write_jsonl(tmp_path / "bad.jsonl", [record | change(n, record) for n, record in enumerate(make_texts(40, 0))])
    assert message in shell("coco-train bad.jsonl -o model", cwd=tmp_path, status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["bad.jsonl"]


@pytest.mark.parametrize("option", ["--alpha nan", "--minutes inf", "--fpr nan"])
def test_a_number_must_be_finite(shell, option):
    assert "finite" in shell(f"coco-train {option} -o model", status=2).stderr


def test_texts_shared_with_valid_are_refused(shell, place):
    assert "shared" in shell("coco-train train.jsonl --valid train.jsonl -o leaky", cwd=place, status=2).stderr


def test_a_model_is_replaced_only_on_request_and_notes_beside_it_stay(shell, place, tmp_path):
    (tmp_path / "recipe.toml").write_text('files = ["$HERE/train.jsonl"]\nmethod = "ngrams"\nseed = 3\n', "utf-8-sig")
    command, where = "coco-train --settings recipe.toml -o model", {"cwd": tmp_path, "env": {"HERE": str(place)}}
    shell(command, **where)
    (tmp_path / "model/notes.txt").write_text("mine")
    assert "--overwrite" in shell(command, status=2, **where).stderr
    shell(f"{command} --overwrite --seed 4", **where)
    assert json.loads((tmp_path / "model/coco.json").read_text())["training"]["seed"] == 4
    assert {path.name for path in (tmp_path / "model").iterdir()} == {
        "coco.json",
        "notes.txt",
        "seen.npy",
        "weights.safetensors",
    }
    assert len({path.stat().st_mode for path in (tmp_path / "model").iterdir()}) == 1
