"""Write man/ and completions/ from the commands themselves: python -m tools.generate [FOLDER]"""

import sys
from pathlib import Path

from coco_cli.main import NAMES, main

from tools import completions, man
from tools.flags import describe

ROOT = Path(__file__).parent.parent


def generated() -> dict[str, str]:
    commands = {name: describe(name) for name in NAMES}
    files = {
        "man/coco.1": man.overview_page(main, commands),
        "man/coco-records.5": man.records_page((ROOT / "docs/records.md").read_text(encoding="utf-8")),
        "completions/bash/coco": completions.bash_overview(commands),
        "completions/fish/coco.fish": completions.fish_overview(commands),
        "completions/zsh/_coco": completions.zsh(commands),
    }
    # bash and fish look for a file with the name of the command being completed.
    for name, command in commands.items():
        files[f"man/coco-{name}.1"] = man.command_page(command)
        files[f"completions/bash/coco-{name}"] = completions.bash(command)
        files[f"completions/fish/coco-{name}.fish"] = completions.fish(command)
    return files


if __name__ == "__main__":
    for name, text in generated().items():
        path = (Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
