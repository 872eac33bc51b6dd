"""Whether an encoder scores in `runtime` or on torch, told without loading torch wherever that can be done."""

import platform
import shutil
from pathlib import Path

from coco.reading.protocol import Placement

# Of CUDA, ROCm and Windows' Linux.
_GPU_DRIVERS = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")


def _may_have_gpu() -> bool:
    if platform.system() == "Linux":
        return any(Path(driver).exists() for driver in _GPU_DRIVERS)
    return platform.system() == "Darwin" or shutil.which("nvidia-smi") is not None


def suits_runtime(placement: Placement) -> bool:
    if placement.precision not in ("auto", "int8", "fp32"):
        return False
    if placement.device == "auto" and _may_have_gpu():
        from coco.network.hardware import choose_device

        return choose_device().type == "cpu"
    return placement.device in ("auto", "cpu")
