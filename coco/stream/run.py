"""Running a filter from its source to its sink."""

from collections.abc import Callable

from coco.stream.batches import batches, timely_batches
from coco.stream.faults import Tally
from coco.stream.outputs import write_standard_output
from coco.stream.process import Plan, Result
from coco.stream.sink import Sink
from coco.stream.workers import workers


def run(plan: Plan, sink: Sink, tally: Tally, notify: Callable[[Result], None]) -> None:
    source = plan.source
    writer = plan.layout.writer() if plan.layout else None
    items = (item for file in source.inputs() for item in source.items(file))
    write = sink.path.open("wb", buffering=0).write if sink.path and writer else write_standard_output
    with workers(plan, sink.jobs) as work:
        for _, result in work((timely_batches if source.may_pause else batches)(items, plan.job.batch_size)):
            if writer:
                write(writer.write(result.rows))
            tally.read += result.read
            for fault in result.faults:
                tally.add(fault, strict=source.strict)
            notify(result)
    if writer:
        write(writer.finish())
