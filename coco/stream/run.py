"""Running a filter from its source to its sink."""

import logging
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import TypeVar

from coco.stream.batches import ItemBatch, batches, timely_batches
from coco.stream.delivery import Output, Stream, deliver, probe
from coco.stream.faults import Tally
from coco.stream.guards import check_apart, check_options, is_stream
from coco.stream.mirror import Mirror, plan_tasks
from coco.stream.process import Plan, Result
from coco.stream.resume import ParquetFile, ResumableFile
from coco.stream.sink import Sink
from coco.stream.workers import workers

T = TypeVar("T")
Notify = Callable[[Result], None]

log = logging.getLogger(__name__)


def run(plan: Plan, sink: Sink, tally: Tally, notify: Notify) -> None:
    """`tally` also counts what earlier runs did for this output. `notify` sees only this run's results."""
    check_options(plan.source, sink, plan.layout.format if plan.layout else None)
    if sink.folder:
        _run_by_file(plan, sink, tally, notify)
        return
    source = plan.source
    check_apart(source, [sink.path])
    files = _share(source.inputs(), sink.shard)
    gather = partial(timely_batches if source.may_pause else batches, batch_size=plan.job.batch_size)
    if sink.path and plan.layout and not is_stream(sink.path):
        kind = ParquetFile if plan.layout.format == "parquet" else ResumableFile
        with kind(sink.path, plan.layout, plan.signature(), sink.resume) as output:
            items = (item for file in files for item in source.items(file, output.types))
            output.skip(items)
            tally.merge(Tally(output.note.read, output.note.bad))
            _work(plan, sink, gather(items), output, tally, notify)
    else:
        with Stream(plan.layout, sink.path) as stream:
            _work(plan, sink, gather(item for file in files for item in source.items(file)), stream, tally, notify)


def _run_by_file(plan: Plan, sink: Sink, tally: Tally, notify: Notify) -> None:
    assert sink.folder and plan.layout
    # Names are checked over all the files, since two shards must not write the same one either.
    tasks = plan_tasks(plan.source.inputs(), sink.folder, plan.layout)
    check_apart(plan.source, (task.output for task in tasks))
    tasks = list(_share(tasks, sink.shard))
    settings = plan.signature()
    undone = []
    for task in tasks:
        if (note := task.done(settings, plan.source.strict)) is None:
            task.check_replaceable()
            undone.append(task)
        else:
            tally.merge(Tally(note.read, note.bad))
    if len(undone) < len(tasks):
        log.info("%d of %d files are done already.", len(tasks) - len(undone), len(tasks))
    if undone and sink.cluster:
        from coco.stream.cluster import run_on_cluster

        run_on_cluster(sink.cluster, plan, undone, tally, notify)
    elif undone:
        with Mirror(undone, plan.layout, settings) as mirror:
            _work(plan, sink, (batch for task in undone for batch in task.batches(plan)), mirror, tally, notify)


def _work(plan: Plan, sink: Sink, pending: Iterable[ItemBatch], output: Output, tally: Tally, notify: Notify) -> None:
    with workers(plan, sink.jobs) as work:
        results = work(pending)
        deliver(results if tally.read else probe(results), output, tally, notify, strict=plan.source.strict)


def _share(files: Iterable[T], shard: tuple[int, int] | None) -> Iterator[T]:
    number, count = shard or (1, 1)
    empty = True
    for file in islice(files, number - 1, None, count):
        empty = False
        yield file
    if empty and shard:
        log.warning("shard %d/%d has no files: --shard deals out whole files, and there are too few.", number, count)
