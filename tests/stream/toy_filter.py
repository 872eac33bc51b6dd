"""A small real filter, for testing the stream apart from any model. Run it as a script."""

import os
import time
from dataclasses import dataclass
from pathlib import Path

import click
from coco_cli.command import command, say
from coco_cli.filtering import run_filter
from coco_cli.options import filter_options

from coco.errors import CocoError
from coco.stream.fields import Fields
from coco.stream.job import each_record


@dataclass(frozen=True)
class CountWords:
    fields: Fields
    copies: int = 1
    delay: float = 0
    batch_size: int = 8
    command = "coco-toy"
    into = "count"

    def signature(self):
        return {"copies": self.copies}

    def start(self, worker):
        if log := os.environ.get("TOY_STARTS"):
            with Path(log).open("a") as starts:
                starts.write(f"{os.getpid()} {worker.index} {worker.count}\n")
        return each_record(self.count)

    def count(self, record):
        text = self.fields.text(record)
        time.sleep(self.delay)
        # A test holds a run in mid-file, for however long it needs, by making this file.
        while text == "wait" and Path("hold").exists():
            time.sleep(0.01)
        if text == "give up":
            raise CocoError("gave up.")
        words = len(text.split())
        return [{**record, "count": {"words": words, "parity": "odd" if words % 2 else "even"}}] * self.copies


@command("toy", examples=[("Count words", "coco-toy essays/")])
@click.option("--copies", default=1)
@click.option("--delay", default=0.0)
@click.option("--keep")
@click.option("--total", is_flag=True)
@filter_options
def main(source, sink, copies, delay, keep, total):
    """Count the words of each text."""
    from toy_filter import CountWords  # Under this name a cluster's workers can import it.

    counts = []
    run_filter(
        CountWords(source.fields, copies, delay),
        source,
        sink,
        columns={"words": "count.words", "parity": "count.parity"},
        keep=keep and ("count.parity", keep),
        observe=(lambda record: counts.append(record["count.words"])) if total else None,
        observed=["count.words"],
    )
    if total:
        say(f"{sum(counts)} words")


if __name__ == "__main__":
    main()
