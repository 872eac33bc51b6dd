"""The manners of every filter, through real processes."""

import csv
import gzip
import io
import json
import os
import pty
import select
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from coco.stream.formats import csv_text

COMMAND = [sys.executable, str(Path(__file__).with_name("toy_filter.py"))]
TOY = shlex.join(COMMAND)
MIXED = '{"id": "a", "text": "one"}\n{oops\n{"id": "c", "body": 1}\n{"id": "d", "text": "one two"}\n'


def numbered(count):
    return [{"id": n, "text": "word " * (n % 7)} for n in range(count)]


def start(*arguments, **pipes):
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | pipes
    return subprocess.Popen([*COMMAND, *map(str, arguments)], start_new_session=True, **streams)


def still_running(processes):
    deadline = time.monotonic() + 20
    while time.monotonic() < deadline:
        for process in list(processes):
            with suppress(psutil.NoSuchProcess):
                if process.status() != psutil.STATUS_ZOMBIE:
                    continue
            processes.remove(process)
        if not processes:
            break
        time.sleep(0.02)
    return processes


def on_a_terminal(*arguments, stdin, **variables):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables}
    shown = b""
    # A file never pauses, so the records come as one batch however busy the machine is.
    with tempfile.TemporaryFile() as file:
        file.write(stdin.encode())
        file.seek(0)
        with start(*arguments, stdin=file, stdout=theirs, stderr=theirs, env=environment), suppress(OSError):
            os.close(theirs)
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    return shown.decode().replace("\r\n", "\n")


def test_other_fields_keep_their_values_and_places(shell):
    line = '{"z":123456789012345678901234567890,"count":0,"text":"a\u2028b","x":[1.10,-0,1e400]}\n'
    assert shell(TOY, line).stdout == line.replace('"count":0', '"count":{"words":2,"parity":"even"}')


def test_bad_records_come_out_and_later_filters_pass_them_on(shell):
    first = shell(TOY, MIXED, status=1)
    _, broken, textless, last = first.records
    assert broken["coco_error"]["raw"] == "{oops"
    message = "stdin:3: no text field; it has id, body. Use --text-field."
    assert textless == {"id": "c", "body": 1, "coco_error": {"command": "coco-toy", "message": message}}
    assert last["count"]["words"] == 2
    assert message in first.stderr
    assert "2 bad records; 4 read." in first.stderr
    assert shell(TOY, first.stdout, status=1).stdout == first.stdout


@pytest.mark.parametrize("jobs", [1, 2])
def test_strict_stops_at_the_first_bad_record(shell, jobs):
    finished = shell(f"{TOY} --strict --jobs {jobs}", [*numbered(11), {"text": 7}, *numbered(30)], status=3)
    assert [record["id"] for record in finished.records] == list(range(11))
    assert "stdin:12: text is a number" in finished.stderr


@pytest.mark.parametrize(
    ("stdin", "remedy"),
    [
        (b"Dear reader,\n\n[1] this is prose.\n1984\n" * 50, "--input-format text"),
        (b'{"body": "words"}\n' * 50, "it has body. Use --text-field"),
        ('{"text": "words"}\n'.encode("utf-16") * 50, "--encoding"),
        ('{"text": "café"}\n'.encode("cp1252") * 50, "--encoding"),
    ],
    ids=["prose", "field", "utf-16", "cp1252"],
)
def test_options_that_fit_no_record_get_one_message(shell, stdin, remedy):
    finished = shell(TOY, stdin, status=2)
    assert finished.stdout == ""
    [message] = finished.stderr.splitlines()
    assert remedy in message


@pytest.mark.parametrize("line", ["prose", '{"body": 1}'])
def test_endless_misread_input_is_not_read_to_its_end(shell, line):
    assert shell(f"yes '{line}' | {TOY}", status=2).stdout == ""


def test_records_without_text_at_the_start_are_only_bad_records(shell):
    finished = shell(TOY, [{"body": 1}] * 50 + [{"text": "found"}], status=1)
    assert ["coco_error" in record for record in finished.records] == [True] * 50 + [False]
    assert len(finished.stderr.splitlines()) == 2


def test_standard_input_may_be_compressed_prose_or_empty(shell):
    [record] = shell(f"{TOY} --input-format text", gzip.compress(b"Some prose.\nMore.")).records
    assert (record["id"], record["count"]["words"]) == ("stdin", 3)
    assert shell(TOY).stdout == ""


def test_jobs_give_the_same_bytes_and_start_once_each(shell, tmp_path):
    stdin = "".join(json.dumps(record) + "\n" for record in numbered(300)) + MIXED
    one = shell(f"{TOY} --total --copies 2", stdin, status=1)
    two = shell(f"{TOY} --total --copies 2 --jobs 2", stdin, status=1, env={"TOY_STARTS": str(tmp_path / "starts")})
    assert (two.stdout, two.stderr) == (one.stdout, one.stderr)
    assert f"{2 * (sum(n % 7 for n in range(300)) + 3)} words" in two.stderr
    assert sorted(line.split()[1:] for line in (tmp_path / "starts").read_text().splitlines()) == [
        ["0", "2"],
        ["1", "2"],
    ]


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_job_that_gives_up_ends_the_run(shell, tmp_path, write_jsonl, jobs):
    path = write_jsonl(tmp_path / "in.jsonl", [*numbered(8), {"text": "give up"}])
    finished = shell(f"{TOY} {path} --jobs {jobs}", status=3)
    assert (len(finished.records), finished.stderr) == (8, "coco-toy: gave up.\n")


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_record_comes_out_while_the_input_pauses(jobs):
    with start("--jobs", jobs, bufsize=0) as process:
        for n in range(2):
            process.stdin.write(b'{"id": %d, "text": "a"}\n' % n)
            assert select.select([process.stdout], [], [], 60)[0]
            assert json.loads(process.stdout.readline())["id"] == n
    assert process.returncode == 0


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_closed_pipe_ends_it_quietly(shell, jobs):
    finished = shell(f"""(yes '{{"text": "a"}}' || true) | {TOY} --jobs {jobs} | head -n 1""")
    assert (len(finished.records), finished.stderr) == (1, "")


@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_c_leaves_whole_lines_and_no_workers(tmp_path, write_jsonl, jobs):
    # A batch of these is larger than a pipe holds, so the signal comes in the middle of a write.
    path = write_jsonl(tmp_path / "in.jsonl", [{"text": "word " * 10_000}] * 100)
    with start(path, "--jobs", jobs, bufsize=0) as process:
        first = process.stdout.read(10)
        children = psutil.Process(process.pid).children()
        os.killpg(process.pid, signal.SIGINT)
        rest, errors = process.communicate(timeout=60)
    assert (process.returncode, errors) == (130, b"")
    assert 0 < len([json.loads(line) for line in (first + rest).splitlines()]) < 100
    assert not still_running(children)


@pytest.mark.parametrize("victim", ["parent", "workers"])
def test_a_killed_process_takes_the_others_with_it(tmp_path, write_jsonl, victim):
    path, starts = write_jsonl(tmp_path / "in.jsonl", numbered(10_000)), tmp_path / "starts"
    with start(path, "--jobs", 2, "--delay", 0.01, env={**os.environ, "TOY_STARTS": str(starts)}) as process:
        process.stdout.readline()
        children = psutil.Process(process.pid).children()
        os.kill(process.pid if victim == "parent" else int(starts.read_text().split()[0]), signal.SIGKILL)
        _, errors = process.communicate(timeout=60)
    assert not still_running(children)
    if victim == "workers":
        assert process.returncode == 3
        assert b"a worker was killed" in errors


def test_a_repeated_option_is_not_dropped_in_silence(shell):
    finished = shell(f"{TOY} --copies 3 --copies=2 -q -q --drop a --drop b", numbered(1))
    assert len(finished.records) == 2
    assert finished.stderr == "coco-toy: --copies takes one value and was given 2. Only the last is used.\n"


def test_a_first_request_without_a_text_is_answered():
    with start(bufsize=0) as process:
        process.stdin.write(b'{"body": "a"}\n')
        assert select.select([process.stdout], [], [], 60)[0]
        assert "no text field" in json.loads(process.stdout.readline())["coco_error"]["message"]


def test_keep_and_drop(shell):
    finished = shell(f"{TOY} --keep even --drop text,count.parity", MIXED, status=1)
    assert finished.records == [{"id": "d", "count": {"words": 2}}]
    assert "2 bad records" in finished.stderr


def test_csv_is_flat_loses_nothing_and_holds_no_formula(shell):
    records = [{"body": 1}, {"=id": -1, "text": '=HYPERLINK("x")\nb'}, {"text": " @a", "late": [1]}]
    rows = list(csv.reader(io.StringIO(shell(f"{TOY} --format csv", records, status=1).stdout, newline="")))
    assert rows[0] == ["'=id", "text", "count.words", "count.parity", "coco_error", "other_fields"]
    assert "no text field" in rows[1][4]
    assert rows[2:] == [
        ["-1", '\'=HYPERLINK("x")\nb', "2", "even", "", ""],
        ["", "' @a", "1", "odd", "", '{"late":[1]}'],
    ]


@pytest.mark.parametrize(
    ("cell", "written"),
    [("-3.5", "-3.5"), ("+1e-3", "+1e-3"), ("-2,5%", "-2,5%"), ("-1+A1", "'-1+A1"), ("- a", "'- a")],
)
def test_a_signed_number_is_no_formula(cell, written):
    assert list(csv.reader([csv_text([[cell]])])) == [[written]]


def test_a_result_saved_as_csv_is_replaced_by_the_next_run(shell):
    saved = "text,count.words,count.parity,counter\none two,1,odd,kept\n"
    assert shell(f"{TOY} --input-format csv --keep even", saved).records == [
        {"text": "one two", "counter": "kept", "count": {"words": 2, "parity": "even"}}
    ]


def test_csv_can_be_chained(shell):
    saved = shell(f"{TOY} --format csv", [{"text": "a"}, {"text": "b", "late": [1]}, {"text": 1}], status=1).stdout
    assert shell(f"{TOY} --input-format csv --format csv", saved, status=1).stdout == saved


def test_a_terminal_gets_a_table():
    records = '{"id": "日本", "text": "a"}\n{"text": "a b"}\n{"id": "c"}\n'
    assert on_a_terminal(stdin=records, NO_COLOR="1").splitlines() == [
        "name     words  parity",
        "日本     1      odd",
        "stdin:2  2      even",
        "c        error: no text field; it has id. Use --text-field.",
        "coco-toy: 1 bad record; 3 read.",
    ]
    assert "\x1b[1mname" in on_a_terminal(stdin=records)


@pytest.mark.parametrize("form", ["table", "csv", "jsonl"])
def test_nothing_in_a_record_reaches_the_terminal_live(form):
    live = "\x1b[2J\x9b\x7f\u202e\r[red]x[/red]"
    records = json.dumps({"id": live, "text": live}) + "\n" + json.dumps({live: 1})
    shown = on_a_terminal("--format", form, stdin=records, NO_COLOR="1")
    assert not set(shown) & set("\x1b\x9b\x7f\u202e\r")
    assert shown.count("[red]x[/red]") >= 2
    if form == "jsonl":
        assert json.loads(shown.splitlines()[0])["text"] == live


def test_quiet_hides_notes_but_not_errors(shell):
    stderr = shell(f"{TOY} --total --quiet", MIXED, status=1).stderr
    assert "words" not in stderr
    assert "2 bad records" in stderr


def test_only_standard_output_may_break_quietly(shell):
    finished = shell(f"{TOY} -o >(head -c 1 > /dev/null)", numbered(5000), status=3)
    assert "Broken pipe" in finished.stderr


def test_a_full_device_is_reported(shell):
    assert "No space left" in shell(f"{TOY} > /dev/full", numbered(1), status=3).stderr
