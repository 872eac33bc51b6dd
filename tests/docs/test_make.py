"""What the README's two commands set up, with programs that only note their arguments in place of pip and apt."""

import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.needs("make")


@pytest.fixture
def make(tmp_path):
    """Runs make on a Linux machine that has only the programs that are named, each with its script."""

    def run(target, programs):
        folder = tmp_path / ".venv/bin"
        folder.mkdir(parents=True)
        for name in ("bash", "env", "grep", "touch"):
            (folder / name).symlink_to(shutil.which(name))
        for name, script in {"uname": "echo Linux", "id": "echo 0", **programs}.items():
            (folder / name).write_text(f"#!/bin/sh\n{script}\n")
            (folder / name).chmod(0o755)
        for name in ("Makefile", "pyproject.toml", "constraints.txt"):
            shutil.copy(ROOT / name, tmp_path)
        command = [shutil.which("make"), "-s", target]
        return subprocess.check_output(command, cwd=tmp_path, env={"PATH": str(folder)}, text=True).splitlines()

    return run


def test_without_a_gpu_the_cpu_build_of_torch_is_installed_first(make):
    usual, own_index, project = make(".venv/installed", {"pip": 'echo "$@"; [ "$3" != --no-deps ]'})
    assert usual.endswith("+cpu") and own_index.endswith("+cpu") and "/whl/cpu " in own_index
    assert project.endswith("-e .")


def test_with_a_gpu_pip_chooses(make):
    [project] = make(".venv/installed", {"pip": 'echo "$@"', "nvidia-smi": ""})
    assert project.endswith("-e .")


def test_programs_that_cannot_be_installed_do_not_stop_the_tests(make):
    assert "are skipped" in make("programs", {"apt-get": "exit 1"})[-1]


@pytest.mark.parametrize(("ci", "outcome"), [("", "1 skipped"), ("true", "1 error")])
def test_a_missing_program_is_named_and_fails_only_in_ci(ci, outcome):
    command = [sys.executable, "-m", "pytest", "tests/docs/test_datasets.py::test_mage", "-p", "no:cacheprovider"]
    shown = subprocess.run(command, cwd=ROOT, env={"PATH": "", "CI": ci}, capture_output=True, text=True).stdout
    assert "needs jq" in shown and outcome in shown


def test_every_dependency_has_a_lowest_version():
    lines = subprocess.check_output([sys.executable, ROOT / "tools/lowest.py"], text=True).splitlines()
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert {re.match(r"[\w.-]+", each)[0] for each in needed} <= {line.partition("==")[0] for line in lines}
