"""Running batches in this process or in several, with the results in order."""

import os
import queue
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from coco.errors import CocoError
from coco.stream.batches import ItemBatch
from coco.stream.items import Item
from coco.stream.job import Worker
from coco.stream.process import Plan, Result
from coco.stream.standard import secure_standard_streams

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

Run = Callable[[Iterable[ItemBatch]], Iterator[tuple[ItemBatch, Result]]]

# Batches under way for each worker. More than one, so that a slow batch does not leave the other workers idle.
BACKLOG = 3
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS")


@contextmanager
def workers(plan: Plan, count: int) -> Iterator[Run]:
    """Start the job, and give the function that runs batches through it. No process outlives the block."""
    if count == 1:
        process = plan.start(Worker())
        yield lambda batches: ((batch, process(batch)) for batch in batches)
        return

    # The pools of concurrent.futures and loky share one pipe for results, so a worker that is killed while it
    # writes can leave them waiting for good. Here each worker has its own.
    import multiprocessing

    context = multiprocessing.get_context("spawn")  # A fork would break CUDA and the tokenizers' threads.
    processes, pipes = [], []
    try:
        # Ctrl-C goes to the whole process group. The workers inherit this, and so leave it to this process.
        on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
        try:
            for index in range(count):
                ours, theirs = context.Pipe()
                child = context.Process(target=_serve, args=(theirs, Worker(index, count)), daemon=True)
                child.start()
                theirs.close()
                processes.append(child)
                pipes.append(ours)
        finally:
            signal.signal(signal.SIGINT, on_interrupt)
        for pipe in pipes:
            _send(pipe, plan)
        for pipe in pipes:
            _receive(pipe)
        yield lambda batches: _in_order(pipes, batches)
    finally:
        for child in processes:
            child.kill()
        for child in processes:
            child.join()


def _in_order(pipes: list["Connection"], batches: Iterable[ItemBatch]) -> Iterator[tuple[ItemBatch, Result]]:
    """A thread reads ahead, so that finished batches are written while the input pauses."""
    from concurrent.futures import Future

    waiting: queue.SimpleQueue[tuple[ItemBatch, Future[Result]] | None] = queue.SimpleQueue()
    ordered: queue.Queue[tuple[ItemBatch, Future[Result]] | Exception | None] = queue.Queue(BACKLOG * len(pipes))

    def feed() -> None:
        try:
            for batch in batches:
                task: tuple[ItemBatch, Future[Result]] = (batch, Future())
                ordered.put(task)
                waiting.put(task)
            ordered.put(None)
        except Exception as error:
            ordered.put(error)
        for _ in pipes:
            waiting.put(None)

    def attend(pipe: "Connection") -> None:
        for batch, future in iter(waiting.get, None):
            try:
                _send(pipe, list(map(tuple, batch.items)))  # Plain tuples are the quickest to pickle.
                future.set_result(_receive(pipe))
            except Exception as error:
                future.set_exception(error)

    threading.Thread(target=feed, daemon=True).start()
    for pipe in pipes:
        threading.Thread(target=attend, args=(pipe,), daemon=True).start()
    while (task := ordered.get()) is not None:
        if isinstance(task, Exception):
            raise task
        yield task[0], task[1].result()


def _send(pipe: "Connection", message: Any) -> None:
    with suppress(ConnectionError):  # The reply that never comes reports it.
        pipe.send(message)


def _receive(pipe: "Connection") -> Any:
    try:
        reply = pipe.recv()
    except (EOFError, OSError):
        raise CocoError("a worker was killed, perhaps for lack of memory. Try fewer --jobs.") from None
    if isinstance(reply, Exception):
        raise reply
    return reply


def become_worker() -> None:
    """For a process that another one started, stops and speaks for."""
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # On Windows it is not inherited.
    secure_standard_streams()
    os.dup2(2, 1)  # Nothing that a library prints may get among the records.


def _serve(pipe: "Connection", worker: Worker) -> None:
    become_worker()
    for name in _THREAD_VARIABLES:
        os.environ.setdefault(name, str(worker.threads))
    try:
        # The plan comes only now, because unpickling it imports libraries that read those variables.
        process = pipe.recv().start(worker)
        pipe.send(None)
        while True:
            pipe.send(process(ItemBatch(list(map(Item._make, pipe.recv())))))
    except Exception as error:
        with suppress(OSError):
            pipe.send(portable(error))


def portable(error: Exception) -> Exception:
    """An exception that can be unpickled in another process, whatever library raised it."""
    if isinstance(error, CocoError | MemoryError):
        return error
    import traceback

    plain = RuntimeError(f"{type(error).__name__}: {error}")
    plain.add_note("".join(traceback.format_exception(error)))
    return plain


def _exit_with_parent() -> None:
    """After `kill -9` the parent cannot stop its workers."""
    import multiprocessing

    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
