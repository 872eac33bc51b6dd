"""Setting Accelerate up: precision, threads and trackers."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from accelerate import Accelerator, PartialState
from accelerate.tracking import get_available_trackers

from coco.errors import UsageError
from coco.network.hardware import choose_device, choose_precision
from coco.stream.job import Worker
from coco.training.settings import Settings

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def _reuse_freed_memory() -> None:
    """glibc hands each large tensor back to the kernel, and faulting the pages in again can outlast the arithmetic."""
    if platform.libc_ver()[0] == "glibc":
        for option in (_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(option, 2**30)


@contextmanager
def tiny_numbers_as_zero() -> Iterator[None]:
    """Gradients fade on their way back through a recurrent layer, and Intel's CPUs crawl on numbers below 1e-38."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def _device(name: str) -> torch.device:
    if name == "auto":
        return PartialState(cpu=os.environ.get("ACCELERATE_USE_CPU", "").lower() in ("1", "true")).device
    device = choose_device(name)
    if int(os.environ.get("WORLD_SIZE", 1)) > 1 and ":" in name:
        raise UsageError(f"several processes cannot share {name}. Choose their GPUs with accelerate launch --gpu_ids.")
    if ":" in name:
        os.environ["ACCELERATE_TORCH_DEVICE"] = name
    return PartialState(cpu=device.type == "cpu").device


def start_accelerator(settings: Settings, logs: Path) -> tuple[Accelerator, str]:
    """Return the accelerator and the precision of the encoder."""
    if missing := set(settings.log_with) - {str(tracker) for tracker in get_available_trackers()}:
        raise UsageError(f"the tracker {', '.join(sorted(missing))} is not installed. Install it with pip.")
    launched_with = os.environ.get("ACCELERATE_MIXED_PRECISION")
    # The launcher leaves torch one thread unless it is told otherwise.
    if launched_with is not None and os.environ.get("OMP_NUM_THREADS") == "1":
        torch.set_num_threads(Worker(count=int(os.environ.get("LOCAL_WORLD_SIZE", 1))).threads)

    device = _device(settings.device)
    if device.type == "cpu":
        _reuse_freed_memory()
    precision = settings.precision
    if precision == "auto" and launched_with not in (None, "no"):
        precision = choose_precision(str(launched_with), device)
    elif precision == "auto" and device.type != "cpu":
        precision = "fp32"
    else:
        precision = choose_precision(precision, device)
    if precision == "fp16" and device.type == "cpu":
        raise UsageError("training in fp16 needs a GPU. Use bf16, or leave the precision to coco-train.")
    accelerator = Accelerator(
        cpu=device.type == "cpu",
        mixed_precision="no" if precision in ("fp32", "int8") else precision,
        log_with=list(settings.log_with) or None,
        project_dir=logs if settings.log_with else None,
    )
    return accelerator, precision
