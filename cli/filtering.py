"""Running a command as a filter."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from coco.stream.faults import Tally
from coco.stream.fields import Record
from coco.stream.job import Job
from coco.stream.sink import Sink
from coco.stream.source import Source

from .command import running, say, shows_progress

if TYPE_CHECKING:
    from coco.stream.process import Result


def run_filter(
    job: Job,
    source: Source,
    sink: Sink,
    *,
    columns: Mapping[str, str] | None = None,
    answer: Callable[[Record], Record] | None = None,
    keep: tuple[str, ...] | None = None,
    observe: Callable[[Record], None] | None = None,
    observed: Sequence[str] = (),
    observe_fault: Callable[[str], None] | None = None,
    write: bool = True,
    render: Callable[[str, Record], str] | None = None,
    example: Record | None = None,
) -> Tally:
    """Run `job` over the records. If any was bad, the command exits with 1 once it returns.

    columns: headings and their fields, for the table that a terminal then gets by default. "name" comes first.
    answer: in place of `columns`, a good record's cells by their headings. It must be picklable.
    keep: write only the records whose field has one of these values, such as ("prediction.label", "machine").
    observe: called in this process, in order, with each good output record before `keep` and --drop. It does not
        see what an earlier run finished (--resume, --output-dir) or what a cluster does.
    observed: the fields that `observe` needs, each under its dotted name. It is given no others.
    observe_fault: called with the message of each bad record.
    write: False leaves the output, and `sink.path`, to the caller.
    render: for a format that is the command's own, a good record's text from its name and itself.
    example: the command's own field with every part filled in, so that it has one type in every Parquet file.
    """
    from coco.stream.formats import Layout
    from coco.stream.process import Plan
    from coco.stream.run import run

    terminal = write and not (sink.path or sink.folder) and sys.stdout.isatty()
    form = sink.format_for(has_table=terminal and bool(columns or answer))
    layout = Layout(form, sink.drop, keep, tuple((columns or {}).items()), terminal, render, answer, example or {})
    plan = Plan(job, source, layout if write else None, tuple(observed))
    running.tally.silent = terminal and form == "table" and not keep and sys.stderr.isatty()
    explain_waiting(source)
    with _progress(hidden=terminal) as advance:

        def notify(result: "Result") -> None:
            advance(result.read)
            if observe:
                for record in result.observed:
                    observe(record)
            if observe_fault:
                for fault in result.faults:
                    observe_fault(fault.message)

        run(plan, sink, running.tally, notify)
    return running.tally


def explain_waiting(source: Source) -> None:
    """A command run bare on a terminal would otherwise seem to hang."""
    if not source.paths and sys.stdin.isatty():
        say("reading standard input; end it with Ctrl-D. See --help.")


@contextmanager
def _progress(hidden: bool) -> Iterator[Callable[[int], object]]:
    if hidden or not shows_progress():
        yield lambda _: None
        return
    from tqdm import tqdm

    with tqdm(desc=running.name, unit=" records", delay=1, leave=False) as bar:
        yield bar.update
