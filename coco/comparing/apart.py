"""Doing a piece of work in a process of its own.

Accelerate's settings last as long as a process does, and a method that is killed for its memory must not end the rest.
"""

import multiprocessing
import os
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection

from coco.errors import CocoError, describe
from coco.stream.workers import become_worker


def apart(work: Callable[[], None], libraries: Sequence[str]) -> None:
    """`libraries` are imported once for all calls, where the system allows it."""
    context: multiprocessing.context.ForkServerContext | multiprocessing.context.SpawnContext
    if "forkserver" in multiprocessing.get_all_start_methods():
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload([*libraries])
    else:
        context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe(duplex=False)
    child = context.Process(target=_serve, args=(work, theirs))
    child.start()
    theirs.close()
    try:
        failure = ours.recv()
        child.join()
    except EOFError:
        child.join()
        failure = f"its process ended with status {child.exitcode}. It may have run out of memory."
    finally:
        child.kill()
    if failure:
        raise CocoError(failure)


def _serve(work: Callable[[], None], pipe: Connection) -> None:
    become_worker()
    try:
        work()
    except Exception as error:
        pipe.send(describe(error))
        if os.environ.get("COCO_TRACEBACK"):
            raise
    else:
        pipe.send(None)
