"""The layout of a safetensors file. Its own library can neither map a tensor for NumPy nor read part of a download."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Tensors = dict[str, NDArray[Any]]
Header = dict[str, dict[str, Any]]  # each tensor's dtype, shape and data_offsets

_FLOATS = {"F32": "<f4", "F16": "<f2"}


def read_header(read: Callable[[int, int], bytes]) -> tuple[Header, int]:
    """Return the header, and the place from which its offsets count. `read` gives the bytes from a start to an end."""
    origin = 8 + int.from_bytes(read(0, 8), "little")
    header = json.loads(read(8, origin))
    header.pop("__metadata__", None)
    return header, origin


def written_header(header: Header) -> bytes:
    content = json.dumps({"__metadata__": {"format": "pt"}, **header}).encode()
    content += b" " * (-len(content) % 8)
    return len(content).to_bytes(8, "little") + content


def mapped(file: Path) -> Tensors:
    """The tensors in fp32 and fp16. Only what is used is read, and all processes share that memory."""
    content = np.asarray(np.memmap(file, mode="r"))
    header, origin = read_header(lambda start, end: content[start:end].tobytes())
    return {
        name: content[origin:][slice(*each["data_offsets"])].view(_FLOATS[each["dtype"]]).reshape(each["shape"])
        for name, each in header.items()
        if each["dtype"] in _FLOATS
    }


def under(tensors: Tensors, prefix: str) -> Tensors:
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}
