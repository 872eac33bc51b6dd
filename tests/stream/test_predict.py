"""The stream under a real command and the bundled fast model. The texts are model-written."""

import csv
import gzip
import json
import re
from pathlib import Path

import pytest

FAST = "coco-predict -m fast"
DOCS = Path(__file__).parents[2] / "docs"
ESSAY = (
    'The ferry left Oban {} minutes late, and the purser said, "Nobody is to blame but the tide."\n\n'
    "We sat on the upper deck with cold tea and watched the islands go by, one after another, until the rain came."
)


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch, write_jsonl):
    monkeypatch.chdir(tmp_path)
    # More than two batches, of texts that differ in length.
    write_jsonl(Path("in.jsonl"), [{"id": n, "text": ESSAY.format(n)[: 40 + n]} for n in range(600)])


def test_a_text_gets_one_score_whatever_file_it_is_in(shell):
    text = ESSAY.format(10)
    Path("essays").mkdir()
    Path("essays/a.txt").write_text(text)
    Path("essays/b.md").write_text(text, encoding="utf-8-sig", newline="\r\n")
    with gzip.open("essays/c.csv.gz", "wt", newline="") as file:
        csv.writer(file, delimiter=";").writerows([["Name", "TEXT"], ["c", text]])
    Path("essays/d.json").write_text(json.dumps([{"article": text}], indent=2))
    first, *others = (record["prediction"] for record in shell(f"{FAST} essays").records)
    assert others == [first] * 3


def test_two_jobs_write_the_bytes_of_one(shell):
    assert shell(f"{FAST} in.jsonl --jobs 2").stdout == shell(f"cat in.jsonl | {FAST}").stdout


@pytest.mark.parametrize("keep", ["--keep human,uncertain", "--keep human --keep uncertain"])
def test_several_labels_are_kept(shell, keep):
    kept = shell(f"sed -n '1p;$p' in.jsonl | {FAST} --threshold 1 {keep}").records
    assert [record["prediction"]["label"] for record in kept] == ["uncertain", "human"]


def test_the_manuals_server_answers(shell):
    [script] = re.findall(r"```python\n(import json.*?)```", (DOCS / "input-output.md").read_text(), re.DOTALL)
    assert "'label': 'uncertain'" in shell("python", script).stdout


def test_a_run_is_resumed_only_with_its_own_model(shell):
    shell(f"head -n 300 in.jsonl | {FAST} -o out.jsonl --resume")
    shell("coco-calibrate -m fast --fpr 0.05 in.jsonl -o other")
    refused = shell("coco-predict -m other in.jsonl -o out.jsonl --resume", status=2)
    assert "it was made with model fast-" in refused.stderr
    assert "after 300 records" in shell(f"{FAST} in.jsonl -o out.jsonl --resume").stderr
    assert Path("out.jsonl").read_text() == shell(f"{FAST} in.jsonl").stdout


def test_the_manuals_slurm_tasks_share_out_every_file(shell):
    [script] = re.findall(r"```sh\n(#!/bin/bash\n#SBATCH --array.*?)```", (DOCS / "dumps.md").read_text(), re.DOTALL)
    shell("mkdir crawl; split -n l/3 -d --additional-suffix .jsonl in.jsonl crawl/; echo '{oops' >> crawl/00.jsonl")
    for task in "123":
        shell(script, env={"SLURM_ARRAY_TASK_ID": task, "SLURM_CPUS_PER_TASK": "1"})
    scored = shell("cat scored/*.jsonl").records
    assert [record["id"] for record in scored if "prediction" in record] == list(range(600))


def test_ctrl_c_while_a_command_is_imported_shows_no_traceback(shell, tmp_path):
    (tmp_path / "click.py").write_text("import signal; signal.raise_signal(signal.SIGINT)")
    assert shell("coco-predict -m fast; exit $?", env={"PYTHONPATH": str(tmp_path)}, status=130).stderr == ""
