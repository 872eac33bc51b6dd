"""Running a trained network over many windows, in the way that suits the device."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

from coco.errors import CocoError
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


@torch.no_grad()
def run_batched(
    network: Network, collate: Collator, windows: Sequence[Window], device: torch.device, tokens: int
) -> Outputs:
    """The longest go first, so that a batch needs almost no padding. It holds about `tokens`, or as many as fit."""
    order = sorted(range(len(windows)), key=lambda index: -len(windows[index]))
    found: dict[int, Outputs] = {}
    skip = len(collate.prefix)
    while (start := len(found)) < len(order):
        longest = len(windows[order[start]])
        indices = order[start : start + max(1, tokens // longest)]
        try:
            heads = network(Batch.of(collate([windows[index] for index in indices]), device))
        except torch.OutOfMemoryError:
            if len(indices) == 1:
                raise CocoError(f"{device} has too little free memory for one window. Use another --device.") from None
            tokens = len(indices) // 2 * longest
            continue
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
