"""Running a trained detector over many windows, in the way that suits the device."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

from coco.methods.protocol import Outputs, Runtime
from coco.network.batch import Collator
from coco.network.detector import Detector
from coco.network.encoder import Tokeniser
from coco.network.hardware import choose_device, choose_precision
from coco.text.windows import Window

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
    detector: Detector, collate: Collator, windows: Sequence[Window], device: torch.device, tokens: int
) -> Outputs:
    logits = np.zeros((len(windows), len(detector.outputs_of)))
    vectors = np.zeros((len(windows), detector.encoder.width), np.float32)
    for indices in batches_by_length(windows, tokens):
        batch = collate([windows[index] for index in indices]).to(device)
        found, raw = detector(batch)
        logits[indices], vectors[indices] = found.cpu().numpy(), detector.standardised(raw).cpu().numpy()
    return Outputs(logits, vectors)


class Runner:
    def __init__(self, detector: Detector, tokeniser: Tokeniser, collate: Collator, runtime: Runtime) -> None:
        self.device = choose_device(runtime.device, runtime.worker.index)
        precision = choose_precision(runtime.precision, self.device)
        text = detector.encoder.text
        text.freeze()
        if precision == "int8":
            text.use_int8(tokeniser, backward=False)
        elif precision != "fp32":
            text.to(torch.bfloat16 if precision == "bf16" else torch.float16)
        self.detector = detector.eval().to(self.device)
        self.collate = collate
        self.pool = ThreadPoolExecutor(runtime.worker.threads, initializer=torch.set_num_threads, initargs=(1,))

    def __call__(self, windows: Iterable[Window]) -> Outputs:
        if self.device.type != "cpu":
            return self._run(list(windows))
        # A window is work enough for one core. Alone it needs no padding and gives the same result, bit for bit,
        # whatever else is scored. This thread meanwhile parses the next texts, since `windows` is lazy.
        running = []
        try:
            for window in windows:
                running.append(self.pool.submit(self._run, [window]))
            return Outputs(*map(np.concatenate, zip(*(each.result() for each in running), strict=True)))
        finally:
            for each in running:
                each.cancel()

    def _run(self, windows: Sequence[Window]) -> Outputs:
        return run_batched(self.detector, self.collate, windows, self.device, GPU_BATCH_TOKENS)
