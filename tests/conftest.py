"""Fixtures for running the installed commands as a user would."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

# The commands sit beside the interpreter, whose environment need not be activated.
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
# The tests' conversions stay out of the user's cache.
os.environ.setdefault("COCO_CACHE", str(Path(__file__).parents[1] / ".pytest_cache" / "coco"))
# A shell starts background jobs with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--warm", action="store_true", help="Fork the shell fixture's commands: see warm.py.")


def pytest_runtest_setup(item):
    for program in (program for mark in item.iter_markers("needs") for program in mark.args):
        if not shutil.which(program):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {program}, which is not on the PATH")


def pytest_collection_modifyitems(items):
    """The files that load torch over and over go first, so that no worker is left alone with one at the end."""
    slow = ("train", "methods", "models", "readme", "explain", "bundled")
    items.sort(key=lambda item: item.path.stem.removeprefix("test_") not in slow)


def as_jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


class Finished:
    def __init__(self, process):
        self.status = process.returncode
        self.stdout = process.stdout.decode()
        self.stderr = process.stderr.decode()

    @property
    def records(self):
        return [json.loads(line) for line in self.stdout.split("\n") if line]


@pytest.fixture(scope="session")
def stand_ins(request):
    """What `shell` puts in front of the PATH. Warming up costs as much as a few commands, so it suits a long run."""
    if not request.config.getoption("warm"):
        yield ""
        return
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with (
        tempfile.TemporaryDirectory() as folder,  # a socket's path must be short
        subprocess.Popen([sys.executable, Path(__file__).with_name("warm.py"), folder], **pipes) as server,
    ):
        assert server.stdout.readline()
        yield folder + os.pathsep


@pytest.fixture(scope="session")
def shell(stand_ins):
    """Run a bash pipeline. `stdin` is text, bytes or a list of records. `status=None` accepts any exit status."""

    def run(pipeline, stdin=b"", *, cwd=None, env=None, status=0, timeout=300):
        if isinstance(stdin, list):
            stdin = as_jsonl(stdin)
        process = subprocess.run(
            ["bash", "-o", "pipefail", "-c", pipeline],
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            capture_output=True,
            cwd=cwd,
            env={**os.environ, "PATH": stand_ins + os.environ["PATH"], **(env or {})},
            timeout=timeout,
        )
        finished = Finished(process)
        assert "Traceback" not in finished.stderr, finished.stderr
        assert status is None or finished.status == status, finished.stderr
        return finished

    return run


@pytest.fixture(scope="session")
def write_jsonl():
    def write(path, records):
        path.write_text(as_jsonl(records))
        return path

    return write


@pytest.fixture(scope="session")
def small_encoder(tmp_path_factory):
    """A real RoBERTa, tiny and untrained, with a tokenizer trained on Python's reference manual."""
    from pydoc_data.topics import topics

    import torch
    from transformers import RobertaConfig, RobertaModel, RobertaTokenizer

    folder = tmp_path_factory.mktemp("encoder")
    tokenizer = RobertaTokenizer().train_new_from_iterator(topics.values(), 600)
    tokenizer.save_pretrained(folder)
    shape = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = RobertaConfig(vocab_size=len(tokenizer), pad_token_id=tokenizer.pad_token_id, **shape)
    torch.manual_seed(0)
    RobertaModel(config).save_pretrained(folder)
    return folder


_HABITS = {
    "human": "muddy wet old cheap loud broken odd tiny",
    "alpha": "vibrant crucial intricate seamless robust pivotal dynamic profound",
    "beta": "quiet gentle careful steady warm faint patient honest",
}


@pytest.fixture(scope="session")
def make_texts():
    """Made-up records whose three writers differ in their adjectives. None of it is really by a human."""

    def make(count, seed, generators=("human", "alpha"), sentences=(4, 9)):
        chance, records = random.Random(seed), []
        for number in range(count):
            generator = generators[number % len(generators)]
            words, names = _HABITS[generator].split(), ["Alice", "Brian", "Paris", "Kenya", "Oxford"]
            text = " ".join(
                "The {} road and the {} house were {} when {} wrote to {}.".format(
                    *chance.choices(words, k=3), *chance.sample(names, 2)
                )
                for _ in range(chance.randint(*sentences))
            )
            label = "human" if generator == "human" else "machine"
            records.append({"id": f"{seed}-{number}", "text": text, "label": label, "generator": generator})
        return records

    return make
