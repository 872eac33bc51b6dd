"""`--cluster`: the files of `--output-dir` as tasks on Dask, which runs again what a lost worker left undone."""

import logging
import threading
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from socket import gethostname

from coco.errors import CocoError, UsageError
from coco.stream.codec import Record
from coco.stream.delivery import deliver, probe
from coco.stream.faults import Tally
from coco.stream.job import Worker
from coco.stream.mirror import FileTask, Mirror
from coco.stream.process import Plan, Process, Result
from coco.stream.workers import portable

log = logging.getLogger(__name__)

# In a worker: the job that was last started, after its settings. The lock is for workers with several threads.
_started: tuple[object, Process] | None = None
_turn = threading.Lock()
_held: list[object] = []  # a lock lasts as long as its object


def run_on_cluster(
    address: str, plan: Plan, tasks: Sequence[FileTask], tally: Tally, notify: Callable[[Result], None]
) -> None:
    try:
        from distributed import Client, KilledWorker, as_completed
    except ModuleNotFoundError:
        raise UsageError("--cluster needs an extra: pip install 'coco-detect[cluster]'") from None
    try:
        client = Client(address, set_as_default=False)
    except ValueError as error:
        raise UsageError(f"--cluster {address}: {error}. Give an address such as tcp://127.0.0.1:8786.") from None
    except OSError:
        raise CocoError(f"no Dask scheduler answers at {address}. Start one with `dask scheduler`.") from None
    with client:
        if not client.nthreads():
            log.info("waiting for workers to join %s.", address)
        settings = plan.signature()
        # Only the first file of a fresh run can show that the options do not fit the input.
        doubtful = None if tally.read else tasks[0]
        finished = as_completed(
            [client.submit(_run_task, plan, settings, task, task is doubtful, pure=False) for task in tasks],
            loop=client.loop,
        )
        for future in finished:
            try:
                counted = future.result()
            except KilledWorker:
                raise CocoError(
                    "one file has killed several workers, perhaps for lack of memory. Give each worker more."
                ) from None
            future.release()
            tally.merge(counted)
            notify(Result(counted.read))


def _run_task(plan: Plan, settings: Record, task: FileTask, doubtful: bool) -> Tally:
    """Runs in a worker."""
    assert plan.layout
    with _turn:
        try:
            if note := task.done(settings, plan.source.strict):
                return Tally(note.read, note.bad)
            if not (task.input.path and task.input.path.parent.exists()):
                raise UsageError(f"a worker cannot see {task.input.path}. Keep the files on a shared file system.")
            process = _start_once(plan, settings)
            results = ((batch, process(batch)) for batch in task.batches(plan))
            tally = Tally()
            with Mirror([task], plan.layout, settings, wait=True) as mirror:
                deliver(probe(results) if doubtful else results, mirror, tally, strict=plan.source.strict)
            return tally
        except Exception as error:
            raise portable(error) from None


@cache
def _own_share() -> Worker:
    """As many cores as Dask gave this worker threads, and a number that no other living worker of its machine has."""
    from distributed import get_worker
    from filelock import FileLock, Timeout

    worker, index = get_worker(), 0
    while True:
        lock = FileLock(Path(worker.local_directory).with_name(f"coco-{gethostname()}-{index}"), thread_local=False)
        try:
            lock.acquire(blocking=False)
        except Timeout:
            index += 1
        else:
            _held.append(lock)
            return Worker(index, max(1, -(-Worker().threads // worker.state.nthreads)))


def _start_once(plan: Plan, settings: Record) -> Process:
    global _started
    key = settings, plan.source.strict
    if _started is None or _started[0] != key:
        _started = None  # Frees the last model before the next is loaded.
        if plan.signature() != settings:
            raise UsageError(
                "a worker has another version of coco, or does not find the same model at that path. "
                "Install the same on all, and keep the model on a shared file system."
            )
        _started = key, plan.start(_own_share())
    return _started[1]
