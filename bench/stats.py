"""The speed and peak memory of coco-stats on parsed news, in one process. Times include starting up.

python bench/stats.py $DATA
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BIN = Path(sys.executable).parent
MODES = {"records": [], "`--summary --by label`": ["--summary", "--by", "label"]}
REPEATS = (1, 6)


def measure(*arguments: str | Path) -> tuple[float, float]:
    """Seconds, and megabytes at the peak."""
    start = time.perf_counter()
    process = subprocess.Popen([BIN / "coco-stats", *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("coco-stats failed")
    return time.perf_counter() - start, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds news-500")
    news = sorted((parser.parse_args().data / "news-500").glob("*.jsonl.gz"))
    if not news:
        parser.error("there is no news-500/*.jsonl.gz in that folder")
    parsed = subprocess.run([BIN / "coco-parse", *news], check=True, stdout=subprocess.PIPE).stdout
    print("| output | texts | texts a second | peak memory, MB |\n|---|---|---|---|")
    with tempfile.NamedTemporaryFile(suffix=".jsonl") as file:
        file.write(parsed)
        file.flush()
        for name, options in MODES.items():
            for repeats in REPEATS:
                texts = parsed.count(b"\n") * repeats
                seconds, megabytes = measure(*options, *[file.name] * repeats)
                print(f"| {name} | {texts:,} | {texts / seconds:.0f} | {megabytes:.0f} |")


if __name__ == "__main__":
    main()
