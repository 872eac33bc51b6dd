"""Print pip constraints that hold each dependency at the lowest version that pyproject.toml allows."""

import re
import tomllib
from pathlib import Path

if __name__ == "__main__":
    project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    extras = [each for name, group in project["optional-dependencies"].items() if name != "dev" for each in group]
    for requirement in [*project["dependencies"], *extras]:
        if bound := re.match(r"([\w.-]+)(?:\[.*\])?>=([\d.]+)", requirement):
            print(f"{bound[1]}=={bound[2]}")
