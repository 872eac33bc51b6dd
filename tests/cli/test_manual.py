"""Man pages and completions: current, readable, working in the real shells, and shipped."""

import importlib.util
import json
import os
import pty
import re
import select
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import zipfile
from pathlib import Path

import click
import pytest
from click.testing import CliRunner
from coco_cli.main import NAMES, main

ROOT = Path(__file__).parents[2]
COMPLETIONS = ROOT / "completions"
TYPED_AND_COMPLETED = [
    ("coco-parse --str", "--strict"),
    ("coco-parse --inner ch", "chain"),
    ("coco-parse --input-format=parq", "--input-format=parquet"),
    ("coco-parse --ner ru", "rules"),
    ("coco-parse --ner hf:ds", "hf:dslim/bert-base-NER"),
    ("coco-parse --ner ess", "essay.txt"),
    ("coco-parse --strict ess", "essay.txt"),
    ("coco-parse my", "my notes.txt"),
    ("coco-parse -o ess", "essay.txt"),
    ("coco-parse --output-dir re", "results"),
    ("coco-parse --text-field ess", "ess"),
    ("coco-predict -m fa", "fast"),
    ("coco-predict -m res", "results"),
    ("coco-predict --keep ma", "machine"),
    ("coco train --method ng", "ngrams"),
    ("coco train --no-dr", "--no-dropout"),
    ("coco sta", "stats"),
    ("coco stats --summ", "--summary"),
    ("coco stats --format cs", "csv"),
    ("coco stats ess", "essay.txt"),
]


def generated_files(folder):
    paths = [path for name in ("man", "completions") for path in (folder / name).rglob("*") if path.is_file()]
    return {path.relative_to(folder): path.read_text() for path in paths}


def test_the_generated_files_are_current(tmp_path):
    subprocess.run([sys.executable, "-m", "tools.generate", tmp_path], cwd=ROOT, check=True)
    fresh, kept = generated_files(tmp_path), generated_files(ROOT)
    stale = [str(name) for name in {*fresh, *kept} if fresh.get(name) != kept.get(name)]
    assert not stale, "run: python -m tools.generate"


def test_coco_knows_every_installed_command(shell):
    scripts = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]
    assert sorted(scripts) == ["coco", *(f"coco-{name}" for name in NAMES)]
    record = [{"text": "Alice met Bob."}]
    assert shell("coco predict -m fast", record).stdout == shell("coco-predict -m fast", record).stdout
    assert shell("coco parse --version").stdout == shell("coco-parse --version").stdout


@pytest.mark.parametrize("command", ["coco", *(f"coco-{name}" for name in NAMES)])
def test_help_loads_no_library_but_click_and_orjson(shell, command):
    finished = shell(f"{command} --help", env={"PYTHONPROFILEIMPORTTIME": "1"})
    # What comes before `site` ends is Python's own start-up.
    lines = finished.stderr.partition("| site\n")[2].splitlines()
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}
    installed = {name for name in imported - sys.stdlib_module_names if importlib.util.find_spec(name)}
    # Python's own _sysconfigdata is named after the platform, so its list of modules lacks it.
    assert {name for name in installed if not name.startswith(("coco", "_sysconfigdata"))} == {"click", "orjson"}
    assert finished.stdout.startswith(f"Usage: {command} ")


@pytest.mark.parametrize("name", NAMES)
def test_help_has_every_option_in_a_short_group_and_the_manual_follows_it(name):
    command = main.get_command(click.Context(main), name)
    shown = CliRunner().invoke(command, ["--help"]).output
    groups = {
        title: re.findall(r"(?m)^  (-[\w-]+)", lines)
        for title, lines in re.findall(r"(?m)^(\w[\w ]+):\n((?:  -.*\n(?:   .*\n)*)+)", shown)
    }
    assert list(groups) == re.findall(r'(?m)^\.SS "(.*)"', (ROOT / f"man/coco-{name}.1").read_text())
    assert next(iter(groups)) == "Main options" and max(map(len, groups.values())) <= 16
    listed = sorted(flag for flags in groups.values() for flag in flags)
    assert listed == sorted(["-h", *(each.opts[0] for each in command.params if isinstance(each, click.Option))])


@pytest.mark.needs("man")
@pytest.mark.parametrize("page", sorted((ROOT / "man").glob("*")), ids=lambda page: page.name)
def test_man_reads_each_page_without_complaint(shell, page):
    finished = shell(f"man --warnings -l {page}", env={"MANWIDTH": "100", "LC_ALL": "C.UTF-8"})
    assert finished.stderr == ""
    assert {"NAME", "EXAMPLES", "EXIT STATUS"} <= set(finished.stdout.splitlines())


@pytest.fixture
def home(tmp_path):
    (tmp_path / "results").mkdir()
    for name in ("essay.txt", "my notes.txt", "readme.txt"):
        (tmp_path / name).touch()
    return {"cwd": tmp_path, "env": {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "TERM": "vt100"}}


@pytest.mark.parametrize(
    ("program", "set_up"),
    [
        pytest.param(["bash", "--norc"], f"source {COMPLETIONS}/bash/coco", id="bash"),
        pytest.param(
            ["zsh", "-f"],
            f"fpath+=({COMPLETIONS}/zsh); autoload compinit; compinit -uD",
            id="zsh",
            marks=pytest.mark.needs("zsh"),
        ),
    ],
)
def test_pressing_tab(program, set_up, home):
    ours, theirs = pty.openpty()

    def enter(keys):
        os.write(ours, f"{keys}\n".encode())
        screen = ""
        while not (found := re.search(r"got<(.*)>.*ready>", screen, re.DOTALL)):
            assert select.select([ours], [], [], 60)[0], screen
            screen += os.read(ours, 4096).decode()
        return found[1].rstrip("/")

    # The commands are replaced by functions that show the last word that they were given.
    echo = 'coco() { printf "%s<%s>\\n" got "${@: -1}"; }; coco-parse() { coco "$@"; }; '
    echo += 'coco-predict() { coco "$@"; }'
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(program, start_new_session=True, **streams, **home) as process:
        try:
            enter(f"PS1=read''y'>'; {set_up}; {echo}; coco started")
            assert [(typed, enter(f"{typed}\t")) for typed, _ in TYPED_AND_COMPLETED] == TYPED_AND_COMPLETED
        finally:
            process.kill()
            os.close(ours)
            os.close(theirs)


@pytest.mark.needs("fish")
def test_completion_in_fish(home):
    script = f"set fish_complete_path {COMPLETIONS}/fish; for line in $argv; complete -C $line; echo ===; end"
    lines = [typed for typed, _ in TYPED_AND_COMPLETED]
    finished = subprocess.run(["fish", "--no-config", "-c", script, *lines], capture_output=True, text=True, **home)
    assert finished.stderr == ""
    for (typed, completed), offers in zip(TYPED_AND_COMPLETED, finished.stdout.split("===\n")[:-1], strict=True):
        first = offers.partition("\n")[0].partition("\t")[0].rstrip("/")
        assert (first or typed.split()[-1]) == completed, typed


def test_the_wheel_holds_every_file_and_runs_outside_the_checkout(tmp_path):
    project = tmp_path / "project"
    for name in ("coco", "cli", "man", "completions"):
        shutil.copytree(ROOT / name, project / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, project)
    expected = {
        str(path.relative_to(project)).replace("cli/", "coco_cli/")
        for name in ("coco", "cli")
        for path in (project / name).rglob("*")
        if path.is_file()
    }
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=project, check=True, capture_output=True)
    [wheel] = (project / "dist").iterdir()
    shipped = {re.sub(r".*\.data/data/", "", name) for name in zipfile.ZipFile(wheel).namelist()}
    expected |= {"share/man/man5/coco-records.5", "share/zsh/site-functions/_coco"}
    for command in ["coco", *(f"coco-{name}" for name in NAMES)]:
        expected |= {
            f"share/man/man1/{command}.1",
            f"share/bash-completion/completions/{command}",
            f"share/fish/vendor_completions.d/{command}.fish",
        }
    assert not expected - shipped

    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    # Without `site`, the editable install cannot fill a gap in the wheel.
    environment = {**os.environ, "PYTHONPATH": f"{tmp_path / 'site'}{os.pathsep}{sysconfig.get_path('purelib')}"}
    predict = [sys.executable, "-S", "-c", "from coco_cli.predict import main; main()", "-m", "fast"]
    scored = subprocess.check_output(predict, input=b'{"text": "A few words."}', cwd=tmp_path, env=environment)
    assert json.loads(scored)["prediction"]["model"].startswith("fast-")
