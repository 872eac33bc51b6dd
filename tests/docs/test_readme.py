"""The commands and code that the README and the docs show."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
README = (ROOT / "README.md").read_text()


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


def test_the_demo_gives_the_readmes_verdicts(shell):
    [shown] = blocks(README, "console")
    command = shell("make -n -o .venv/installed demo", cwd=ROOT, env={"MAKEFLAGS": "--no-print-directory"}).stdout
    verdicts = [
        re.findall(r"(\S+) +(not flagged|(?:partly )?machine(?:, \d+%)?|too short) +0\.", text)
        for text in (shown, shell(command, cwd=ROOT).stdout)
    ]
    assert len(verdicts[0]) == 6 and verdicts[0] == verdicts[1]


def test_the_readmes_commands_run(shell, tmp_path, make_texts, write_jsonl):
    records = make_texts(40, 0, sentences=(3, 4))
    (tmp_path / "essays").mkdir()
    (tmp_path / "essays/one.txt").write_text(records[0]["text"])
    write_jsonl(tmp_path / "corpus.jsonl", records)
    shell("gzip < corpus.jsonl > dump.jsonl.gz", cwd=tmp_path)
    usage = "".join(block for block in blocks(README, "sh") if block.startswith("coco-"))
    # One short epoch, to keep the test quick.
    quick = usage.replace("coco-train", "coco-train --epochs 1 --epoch-size 16 --layers 1")
    *_, evaluated, trained, bundled = shell(f"set -e\n{quick}", cwd=tmp_path).records
    assert evaluated["n"] == trained["test_size"] == bundled["test_size"] == 8


def test_the_tutorial_starts_from_texts_that_every_reader_has(shell):
    first_line = blocks((ROOT / "docs/corpus.md").read_text(), "sh")[0].partition(">")[0]
    texts = [record["text"] for record in shell(first_line, cwd=ROOT).records]
    assert len(set(texts)) == len(texts) > 100
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("coco/bundled/*.md"), *ROOT.glob("man/*")]
    assert [page.name for page in pages if "$DATA" in page.read_text()] == ["figures.md"]


def test_the_python_example_runs(shell):
    [example] = blocks((ROOT / "docs/detecting.md").read_text(), "python")
    assert len(shell(sys.executable, example).stdout.splitlines()) == 4


def test_every_link_between_pages_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("coco/bundled/*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)(?:#([^)]+))?\)", page.read_text()):
            linked = page.parent / target if target else page
            assert linked.exists(), (page, target)
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], (
                page,
                anchor,
            )
