"""Which device and arithmetic suit this machine."""

import logging

import torch

from coco.errors import UsageError

log = logging.getLogger(__name__)


def choose_device(name: str = "auto", worker: int = 0) -> torch.device:
    """Workers take the GPUs in turn, unless one GPU is named."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        device = torch.device(name)
    except RuntimeError:
        raise UsageError(f"{name!r} is not a device. Use auto, cpu, cuda, cuda:N or mps.") from None
    counts = {"cpu": 1, "cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available())}
    if (device.index or 0) >= counts.get(device.type, 0):
        raise UsageError(f"this machine has no device {name}. Use --device cpu.")
    if device.type == "cuda" and device.index is None:
        return torch.device("cuda", worker % counts["cuda"])
    return device


def lacks_bf16(device: torch.device) -> bool:
    """As do cards before Ampere, such as the T4 and V100."""
    return device.type == "cuda" and not torch.version.hip and torch.cuda.get_device_capability(device)[0] < 8


def choose_precision(name: str, device: torch.device) -> str:
    has = torch.cpu.get_capabilities() if device.type == "cpu" else {}
    int8 = bool(has.get("avx2")) and torch.backends.mkldnn.is_available()
    if name == "int8" and not int8:
        raise UsageError("--precision int8 needs an x86 processor with AVX2 as the device. Use --precision auto.")
    if name == "bf16" and lacks_bf16(device):
        log.warning("%s has no bf16, so fp32 is used.", device)
        return "fp32"
    if name != "auto":
        return name
    if device.type == "cuda":
        return "fp16"
    # Torch would emulate bf16 on any processor, several times slower than fp32.
    if has.get("avx512_bf16") or has.get("amx_bf16"):
        return "bf16"
    return "int8" if int8 else "fp32"
