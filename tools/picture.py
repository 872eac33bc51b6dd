"""Remake the README's picture of the report: python -m tools.picture [MODEL]. It needs Chromium."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from pydoc_data.topics import topics

from playwright.sync_api import sync_playwright

ROOT = Path(__file__).parents[1]
PICTURE = ROOT / "docs/pictures/explain.png"
WIDTH = 850
CITED = (
    "\n\n> Objects are Python's abstraction for data.\n\nReferences\n\n"
    "Python Software Foundation. (2023). The Python Language Reference. https://docs.python.org/3/reference/"
)


def essays() -> dict[str, str]:
    """Texts by a language model and by Python's authors."""
    lines = (ROOT / "examples/machine.jsonl").read_text(encoding="utf-8").splitlines()
    remote_work, story, two_words = (json.loads(line)["text"] for line in lines)
    manual = "\n\n".join(topics["objects"].split("\n\n")[1:4])
    return {
        "remote-work.md": remote_work + CITED,
        "manual-then-story.txt": f"{manual}\n\n{story}",
        "manual.txt": manual,
        "two-words.txt": two_words,
    }


def main(model: str = "default") -> None:
    with tempfile.TemporaryDirectory() as place, sync_playwright() as playwright:
        (folder := Path(place, "essays")).mkdir()
        for name, text in essays().items():
            (folder / name).write_text(text, encoding="utf-8")
        model = str(Path(model).absolute()) if Path(model).is_dir() else model
        subprocess.run(["coco-explain", "-m", model, "essays", "--html", "report.html"], cwd=place, check=True)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": 600})
        page.goto(Path(place, "report.html").as_uri())
        first = page.locator("article").first.bounding_box()
        assert first
        clip = {"x": 0, "y": 0, "width": WIDTH, "height": first["y"] + first["height"] + 16}
        page.screenshot(path=PICTURE, full_page=True, clip=clip)


if __name__ == "__main__":
    main(*sys.argv[1:])
