"""-o, --resume, --output-dir, --shard and --cluster."""

import gzip
import json
import lzma
import os
import random
import shlex
import signal
import socket
import subprocess
import sys
import time
import zlib
from contextlib import ExitStack
from pathlib import Path

import pytest

from coco.stream.job import Worker

COMMAND = [sys.executable, str(Path(__file__).with_name("toy_filter.py"))]
TOY = shlex.join(COMMAND)


def numbered(count, start=0):
    """Of every 50, one is bad, and one makes the toy filter wait while the file `hold` exists."""
    special = {20: None, 30: "wait"}
    return [{"id": n, "text": special.get(n % 50, "word " * (n % 7))} for n in range(start, start + count)]


def content(path):
    return (gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes()).decode()


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file() and not path.name.endswith(".coco"))
    return {str(path.relative_to(folder)): path.read_bytes() for path in found}


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def size(path):
    return path.stat().st_size if path.exists() else 0


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch, write_jsonl):
    monkeypatch.chdir(tmp_path)
    write_jsonl(tmp_path / "in.jsonl", numbered(400))


@pytest.mark.parametrize(("name", "form"), [("out.jsonl", "jsonl"), ("out.csv.gz", "csv")])
def test_killed_runs_end_as_an_unbroken_one(shell, name, form):
    unbroken = shell(f"{TOY} --copies 2 --format {form} < in.jsonl", status=1)
    chance, output = random.Random(0), Path(name)
    arguments = ["--copies", "2", "-o", name, "--resume"]
    lines = Path("in.jsonl").read_bytes().splitlines(keepends=True)
    for given in (90, 180, 270, 360):
        before = size(output)
        # Each run has new records to write, and none can finish, since its input stays open.
        with subprocess.Popen([*COMMAND, *arguments, "--delay", "0.002"], stdin=subprocess.PIPE, bufsize=0) as process:
            process.stdin.write(b"".join(lines[:given]))
            wait_until(lambda before=before: size(output) > before)
            time.sleep(chance.uniform(0, 0.05))
            process.kill()
        assert process.returncode == -signal.SIGKILL
        with output.open("ab") as torn:
            torn.write(b'{"half a li')
    for _ in range(2):
        resumed = shell(f"{TOY} {shlex.join(arguments)} < in.jsonl", status=1)
        assert content(output) == unbroken.stdout
        assert "resuming" in resumed.stderr
        assert "8 bad records; 400 read" in resumed.stderr


def test_a_full_disk_leaves_whole_lines_and_a_pipe_can_be_resumed(shell):
    unbroken = shell(f"cat in.jsonl | {TOY}", status=1).stdout
    full = shell(f"ulimit -f 10; cat in.jsonl | {TOY} -o out.jsonl", status=3)
    assert "carry on with --resume" in full.stderr
    written = Path("out.jsonl").read_text()
    assert written.endswith("}\n")
    assert unbroken.startswith(written)
    shell(f"cat in.jsonl | {TOY} -o out.jsonl --resume", status=1)
    assert Path("out.jsonl").read_text() == unbroken


@pytest.mark.parametrize(
    ("again", "cause"),
    [
        (f"sed 's/word/ward/' in.jsonl | {TOY} -o out.jsonl --resume", "another input"),
        (f"head -n 3 in.jsonl | {TOY} -o out.jsonl --resume", "another input"),
        (f"{TOY} in.jsonl -o out.jsonl --resume --copies 2", "made with copies 1, not 2"),
        (f"{TOY} in.jsonl -o out.jsonl --resume --drop text", "made with output"),
        (f"{TOY} in.jsonl -o out.jsonl", "Add --resume"),
        (f"rm .out.jsonl.coco; {TOY} in.jsonl -o out.jsonl --resume", "no run that can be resumed"),
        (f"flock out.jsonl {TOY} in.jsonl -o out.jsonl --resume", "another run is writing"),
    ],
    ids=["edited", "shorter", "settings", "drop", "forgotten", "foreign", "busy"],
)
def test_an_unfinished_run_is_not_mixed_with_another(shell, again, cause):
    shell(f"{TOY} in.jsonl -o out.jsonl --resume --strict", status=3)
    before = Path("out.jsonl").read_text()
    assert before.count("\n") == 20
    assert cause in shell(again, status=2).stderr
    assert Path("out.jsonl").read_text() == before


@pytest.mark.parametrize("edit", ["sed -i '2s/odd/ODD/' out.jsonl", "echo '{}' >> out.jsonl"])
def test_an_edited_output_is_not_resumed(shell, edit):
    shell(f"{TOY} in.jsonl -o out.jsonl --resume", status=1)
    assert "has been changed" in shell(f"{edit}; {TOY} in.jsonl -o out.jsonl --resume", status=2).stderr


def test_a_run_of_the_first_release_is_resumed(shell):
    shell(f"{TOY} in.jsonl -o out.jsonl --resume --strict", status=3)
    note = json.loads(Path(".out.jsonl.coco").read_text())
    del note["checksum"], note["finished"]
    Path(".out.jsonl.coco").write_text(json.dumps(note | {"tail": zlib.crc32(Path("out.jsonl").read_bytes()[-4096:])}))
    for done in (20, 400):
        assert f"after {done} records" in shell(f"{TOY} in.jsonl -o out.jsonl --resume", status=1).stderr


@pytest.mark.parametrize("streams", ["2>/dev/full", "2>&-", "<&- >&- 2>&-", "2>&1 | true", "--jobs 2 2>&-"])
def test_a_log_that_cannot_be_written_stops_nothing(shell, streams):
    shell(f"{TOY} in.jsonl -o out.jsonl {streams}", status=1)
    assert [json.loads(line)["id"] for line in Path("out.jsonl").read_text().splitlines()] == list(range(400))


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("<&-", 2, "standard input is closed"),
        ("in.jsonl >&-", 3, "standard output is closed"),
        ("-j0 2>/dev/full", 2, ""),
    ],
)
def test_a_closed_stream_is_named(shell, arguments, status, message):
    assert message in shell(f"{TOY} {arguments}", status=status).stderr


def test_no_call_that_windows_lacks_is_made(shell):
    Path("sitecustomize.py").write_text(
        "import os, select, signal, sys, multiprocessing.resource_tracker, multiprocessing.connection\n"
        "sys.modules['fcntl'] = None\n"
        "del os.pread, os.sched_getaffinity, os.fork, select.poll\n"
    )
    for _ in range(2):
        shell(f"{TOY} in.jsonl -o out.jsonl --resume --jobs 2", env={"PYTHONPATH": "."}, status=1)
    assert Path("out.jsonl").read_text().count("\n") == 400


def test_an_old_output_is_replaced_only_by_a_run_that_starts(shell):
    Path("out.jsonl").write_text("old\n" * 99)
    shell(f"{TOY} in.jsonl -o out.jsonl --text-field body", status=2)
    shell(f"{TOY} in.jsonl -o new.jsonl --text-field body", status=2)
    assert Path("out.jsonl").read_text() == "old\n" * 99
    shell(f"head -n 1 in.jsonl | {TOY} -o out.jsonl")
    assert json.loads(Path("out.jsonl").read_text())["id"] == 0
    assert sorted(path.name for path in Path().iterdir()) == ["in.jsonl", "out.jsonl"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("in.jsonl -o link.jsonl", "both an input and the output"),
        ("-o in.jsonl < in.jsonl", "both an input and the output"),
        ("in.jsonl >> in.jsonl", "both an input and the output"),
        ("in.jsonl --output-dir .", "both an input and the output"),
        (". -o out.jsonl", "which is read"),
        (". --output-dir out", "which is read"),
        ("in.jsonl ./in.jsonl --output-dir out", "would both be written"),
        ("--output-dir out", "not a pipe"),
        ("in.jsonl --resume", "needs -o FILE"),
        ("in.jsonl --shard 0/4", "K from 1 to N"),
        ("in.jsonl -o nowhere/out.jsonl", "cannot write nowhere/out.jsonl"),
    ],
)
def test_refusals_touch_nothing(shell, arguments, cause):
    os.link("in.jsonl", "link.jsonl")
    before = files(Path())
    assert cause in shell(f"{TOY} {arguments}", status=2).stderr
    assert files(Path()) == before


@pytest.fixture
def dump():
    Path("dump/deep").mkdir(parents=True)
    Path("dump/a.jsonl.gz").write_bytes(gzip.compress(Path("in.jsonl").read_bytes()))
    Path("dump/b.csv.xz").write_bytes(lzma.compress(b"text\none\ntwo words\n"))
    Path("dump/deep/c.md").write_text("An essay.")
    Path("dump/deep/empty.json.gz").write_bytes(gzip.compress(b""))


@pytest.mark.needs("xz")
def test_output_dir_mirrors_names_and_compression(shell, dump):
    shell(f"{TOY} dump --output-dir out", status=1)
    written = files(Path("out"))
    assert sorted(written) == ["a.jsonl.gz", "b.jsonl.xz", "deep/c.jsonl", "deep/empty.json.gz"]
    together = shell("gzip -dc out/a.jsonl.gz; xz -dc out/b.jsonl.xz; cat out/deep/c.jsonl; gzip -dc out/deep/*.gz")
    assert together.stdout == shell(f"{TOY} dump", status=1).stdout
    shell(f"{TOY} dump --output-dir shared --shard 2/3 --jobs 2")
    assert sorted(files(Path("shared"))) == ["b.jsonl.xz"]
    shell(f"{TOY} dump --output-dir shared --shard 1/3 --jobs 2", status=1)
    shell(f"{TOY} dump --output-dir shared --shard 3/3")
    assert files(Path("shared")) == written


def test_output_dir_does_again_only_what_changed(shell, dump):
    def rewritten(options=""):
        for path in Path("out").rglob("[!.]*.json*"):
            os.utime(path, (0, 0))
        shell(f"{TOY} dump --output-dir out {options}", status=1)
        return sorted(name for name in files(Path("out")) if Path("out", name).stat().st_mtime)

    assert len(rewritten()) == 4
    assert rewritten() == []
    Path("dump/deep/c.md").write_text("A longer essay.")
    Path("out/b.jsonl.xz").unlink()
    Path("dump/z.jsonl.gz").write_bytes(Path("dump/a.jsonl.gz").read_bytes()[:-99])
    assert rewritten() == ["b.jsonl.xz", "deep/c.jsonl", "z.jsonl.gz"]
    assert rewritten() == ["z.jsonl.gz"]
    assert len(rewritten("--copies 2")) == 5


def test_output_dir_replaces_only_what_it_wrote(shell):
    shell(f"{TOY} in.jsonl --output-dir out", status=1)
    Path("out/in.jsonl").write_text("mine")
    assert "has been changed" in shell(f"{TOY} in.jsonl --output-dir out", status=2).stderr
    assert "did not make it" in shell(f"rm out/.in*; {TOY} in.jsonl --output-dir out", status=2).stderr
    assert Path("out/in.jsonl").read_text() == "mine"


def test_output_dir_never_shows_a_part_of_a_file(shell, dump):
    Path("hold").touch()
    with subprocess.Popen([*COMMAND, "dump", "--output-dir", "out"]) as process:
        try:
            wait_until(lambda: size(Path("out/.a.jsonl.gz.coco-partial")))
        finally:
            process.kill()
    Path("hold").unlink()
    assert not Path("out/a.jsonl.gz").exists()
    shell(f"{TOY} dump --output-dir out", status=1)
    shell(f"{TOY} dump --output-dir unbroken", status=1)
    assert files(Path("out")) == files(Path("unbroken"))


def test_a_cluster_finishes_after_losing_a_worker(shell, tmp_path, write_jsonl):
    Path("dump").mkdir()
    for n in range(6):
        write_jsonl(Path(f"dump/{n}.jsonl"), numbered(100, 100 * n))
    shell(f"{TOY} dump --output-dir local", status=1)
    environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parent), "TOY_STARTS": str(tmp_path / "starts")}
    private = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:

        def launch(*arguments, **options):
            process = stack.enter_context(subprocess.Popen(arguments, env=environment, **options))
            stack.callback(process.kill)
            return process

        Path("hold").touch()
        launch("dask", "scheduler", "--port", "0", "--scheduler-file", "scheduler.json", *private)
        wait_until(lambda: size(Path("scheduler.json")))
        address = json.loads(Path("scheduler.json").read_text())["address"]
        options = ["--nthreads", "1", "--no-nanny", "--local-directory", "spill", *private]
        workers = [launch("dask", "worker", address, *options) for _ in range(2)]
        arguments = ["dump", "--output-dir", "out", "--cluster", address]
        client = launch(*COMMAND, *arguments, stderr=subprocess.PIPE, text=True)

        def both_are_writing():
            return len(list(Path("out").glob(".*.jsonl.coco-partial"))) == 2

        wait_until(both_are_writing)
        workers[0].kill()
        workers[0].wait()
        Path("hold").unlink()
        _, errors = client.communicate(timeout=120)
        assert client.returncode == 1, errors
        assert "12 bad records; 600 read" in errors
        assert files(Path("out")) == files(Path("local"))
        started, places, counts = zip(*map(str.split, Path("starts").read_text().splitlines()), strict=True)
        assert sorted(map(int, started)) == sorted(worker.pid for worker in workers)
        assert sorted(places) == ["0", "1"]  # so each would take another GPU
        assert [Worker(count=int(count)).threads for count in counts] == [1, 1]
        assert "Use --text-field" in shell(f"{TOY} {shlex.join(arguments)} --text-field body", status=2).stderr


def test_a_missing_scheduler_is_reported(shell):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        finished = shell(
            f"{TOY} in.jsonl --output-dir out --cluster 127.0.0.1:{deaf.getsockname()[1]}",
            env={"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "0.2s"},
            status=3,
        )
    assert "no Dask scheduler answers" in finished.stderr
