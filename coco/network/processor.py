"""Running a trained network over many windows, in the way that suits the device."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

from coco.network.batch import Batch
from coco.network.detector import Network
from coco.network.hardware import choose_device, choose_precision
from coco.reading.batches import Collator
from coco.reading.protocol import Outputs, Placement, joined
from coco.reading.threads import each_alone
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


@torch.no_grad()
def run_batched(
    network: Network, collate: Collator, windows: Sequence[Window], device: torch.device, tokens: int
) -> Outputs:
    found, skip = {}, len(collate.prefix)
    for indices in batches_by_length(windows, tokens):
        heads = network(Batch.of(collate([windows[index] for index in indices]), device))
        logits, vectors = heads.logits.cpu().double().numpy(), network.standardised(heads.vectors).cpu().numpy()
        by_token = None if heads.token_logits is None else heads.token_logits.cpu().double().numpy()
        for row, index in enumerate(indices):
            own = () if by_token is None else [by_token[row, skip : skip + len(windows[index])]]
            found[index] = Outputs(logits[row, None], vectors[row, None], own)
    return joined(found[index] for index in range(len(windows)))


def _use_one_thread() -> None:
    torch.get_num_threads()  # A thread takes the process's count at its first use of torch, so that must come first.
    torch.set_num_threads(1)


class Processor:
    """The device of one worker, its arithmetic and its threads."""

    def __init__(self, placement: Placement) -> None:
        self.device = choose_device(placement.device, placement.worker.index)
        self.precision = choose_precision(placement.precision, self.device)
        threads = placement.worker.threads if self.device.type == "cpu" else 1
        self._pool = ThreadPoolExecutor(threads, initializer=_use_one_thread)

    def each(self, work: Callable[[T], R], items: Iterable[T]) -> list[R]:
        callers_threads = torch.get_num_threads()
        try:
            return each_alone(self._pool, work, items)
        finally:
            torch.set_num_threads(callers_threads)  # the pool's threads also set the count for the whole process

    def run(self, network: Network, collate: Collator, windows: Iterable[Window]) -> Outputs:
        def run(some: Sequence[Window]) -> Outputs:
            return run_batched(network, collate, some, self.device, GPU_BATCH_TOKENS)

        if self.device.type != "cpu":
            return run(list(windows))
        return joined(self.each(run, ([window] for window in windows)))
