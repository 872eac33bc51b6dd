"""Running a trained network over many windows, in the way that suits the device."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numpy as np
import torch

from coco.methods.protocol import Outputs, Runtime
from coco.network.batch import Collator
from coco.network.detector import Network
from coco.network.hardware import choose_device, choose_precision
from coco.text.windows import Window

T = TypeVar("T")
R = TypeVar("R")

GPU_BATCH_TOKENS = 32_768


def batches_by_length(windows: Sequence[Window], tokens: int) -> Iterator[list[int]]:
    """Indices of windows, longest first, so that a batch needs almost no padding and holds about `tokens`."""
    order = sorted(range(len(windows)), key=lambda index: -len(windows[index]))
    start = 0
    while start < len(order):
        count = max(1, tokens // len(windows[order[start]]))
        yield order[start : start + count]
        start += count


def joined(parts: Iterable[Outputs]) -> Outputs:
    return Outputs(*map(np.concatenate, zip(*parts, strict=True)))


@torch.no_grad()
def run_batched(
    network: Network, collate: Collator, windows: Sequence[Window], device: torch.device, tokens: int
) -> Outputs:
    order, parts = [], []
    for indices in batches_by_length(windows, tokens):
        logits, vectors, _ = network(collate([windows[index] for index in indices]).to(device))
        parts.append(Outputs(logits.cpu().double().numpy(), network.standardised(vectors).cpu().numpy()))
        order += indices
    return Outputs(*(rows[np.argsort(order)] for rows in joined(parts)))


class Processor:
    """The device of one worker, its arithmetic and its threads."""

    def __init__(self, runtime: Runtime) -> None:
        self.device = choose_device(runtime.device, runtime.worker.index)
        self.precision = choose_precision(runtime.precision, self.device)
        threads = runtime.worker.threads if self.device.type == "cpu" else 1
        self._pool = ThreadPoolExecutor(threads, initializer=torch.set_num_threads, initargs=(1,))

    def each(self, work: Callable[[T], R], items: Iterable[T]) -> list[R]:
        """A window is work enough for one core. Alone it needs no padding and gives the same result, bit for bit,
        whatever else is scored. The calling thread meanwhile parses the next texts, if `items` is lazy."""
        running = []
        try:
            for item in items:
                running.append(self._pool.submit(work, item))
            return [each.result() for each in running]
        finally:
            for each in running:
                each.cancel()

    def run(self, network: Network, collate: Collator, windows: Iterable[Window]) -> Outputs:
        def run(some: Sequence[Window]) -> Outputs:
            return run_batched(network, collate, some, self.device, GPU_BATCH_TOKENS)

        if self.device.type != "cpu":
            return run(list(windows))
        return joined(self.each(run, ([window] for window in windows)))
