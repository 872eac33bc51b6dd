"""The four compressions. Each allows one stream after another in a file, so output can be added a batch at a time."""

import importlib
import re
import sys
from dataclasses import dataclass
from io import BufferedIOBase, BufferedReader
from pathlib import PurePath
from typing import Any


@dataclass(frozen=True)
class Compression:
    module: str
    magic: bytes
    options: dict[str, Any]

    def compress(self, data: bytes) -> bytes:
        return importlib.import_module(self.module).compress(data, **self.options)


_ZSTD = "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"

COMPRESSIONS = {
    ".gz": Compression("gzip", rb"\x1f\x8b", {"compresslevel": 3, "mtime": 0}),
    # The second form is the skippable frame that pzstd starts with.
    ".zst": Compression(_ZSTD, rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18", {}),
    ".xz": Compression("lzma", rb"\xfd7zXZ", {"preset": 1}),
    ".bz2": Compression("bz2", rb"BZh[1-9](1AY&SY|\x17rE8P)", {}),
}
COMPRESSIONS[".zstd"] = COMPRESSIONS[".zst"]


def split_suffixes(path: PurePath) -> tuple[str, str, str]:
    """`a.b.JSONL.gz` gives ("a.b", ".jsonl", ".gz")."""
    packing = path.suffix.lower() if path.suffix.lower() in COMPRESSIONS else ""
    inner = PurePath(path.stem if packing else path.name)
    return inner.stem, inner.suffix.lower(), packing


def decompressed(file: BufferedReader) -> BufferedIOBase:
    """Goes by the first bytes, since standard input has no name."""
    start = file.peek(10)
    for compression in COMPRESSIONS.values():
        if re.match(compression.magic, start):
            module = importlib.import_module(compression.module)
            if compression.module == _ZSTD:
                # Dumps are often packed with `zstd --long=31`, which a decoder refuses by default.
                return module.open(file, options={module.DecompressionParameter.window_log_max: 31})
            return module.open(file)
    return file
