"""The four compressions. Each allows one stream after another in a file, so output can be added a batch at a time."""

import importlib
import re
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from coco.errors import RecordError

CHUNK_BYTES = 256 * 1024


@dataclass(frozen=True)
class Compression:
    """`pack` and `unpacker` are given the module, which is imported only when it is needed."""

    module: str
    magic: bytes
    pack: Callable[[Any, bytes], bytes]
    unpacker: Callable[[Any], Any]

    def compress(self, data: bytes) -> bytes:
        return self.pack(importlib.import_module(self.module), data)

    def decompress(self, data: bytes, rest: Iterator[bytes]) -> Iterator[bytes]:
        """Every stream, or an error. Python's lzma.open and bz2.open stop silently at padding or a damaged header."""
        module = importlib.import_module(self.module)
        while True:
            stream = self.unpacker(module)
            while not stream.eof:
                try:
                    content = stream.decompress(data, CHUNK_BYTES)
                except MemoryError:
                    raise
                except Exception as error:  # Each module has exceptions of its own.
                    raise RecordError(f"the archive is damaged ({error}). Fetch it again.") from None
                data = getattr(stream, "unconsumed_tail", b"")  # Only zlib hands back what it has not read yet.
                if content:
                    yield content
                elif not (stream.eof or data or (data := next(rest, b""))):
                    raise RecordError("the archive is cut short. Fetch it again.")
            data = stream.unused_data
            while not (data := data.lstrip(b"\0")):
                if not (data := next(rest, b"")):
                    return


COMPRESSIONS = {
    ".gz": Compression(
        "zlib", rb"\x1f\x8b", lambda zlib, data: zlib.compress(data, 3, 31), lambda zlib: zlib.decompressobj(31)
    ),
    ".zst": Compression(
        "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd",
        # The second form is the skippable frame that pzstd starts with.
        rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
        lambda zstd, data: zstd.compress(data, options={zstd.CompressionParameter.checksum_flag: 1}),
        # Dumps are often packed with `zstd --long=31`, which a decoder refuses by default.
        lambda zstd: zstd.ZstdDecompressor(options={zstd.DecompressionParameter.window_log_max: 31}),
    ),
    ".xz": Compression(
        "lzma",
        rb"\xfd7zXZ",
        lambda lzma, data: lzma.compress(data, preset=1),
        lambda lzma: lzma.LZMADecompressor(lzma.FORMAT_XZ),
    ),
    ".bz2": Compression(
        "bz2", rb"BZh[1-9](1AY&SY|\x17rE8P)", lambda bz2, data: bz2.compress(data), lambda bz2: bz2.BZ2Decompressor()
    ),
}
COMPRESSIONS[".zstd"] = COMPRESSIONS[".zst"]
# Browsers unpack a download and keep its name. Anything else under an archive's name is a broken archive.
_UNPACKED_ALREADY = re.compile(rb"PAR1|[^\0-\x08]{200}|[^\0-\x08]{10,}+\Z|[{\[]")


def split_suffixes(path: PurePath) -> tuple[str, str, str]:
    """`a.b.JSONL.gz` gives ("a.b", ".jsonl", ".gz")."""
    packing = path.suffix.lower() if path.suffix.lower() in COMPRESSIONS else ""
    inner = PurePath(path.stem if packing else path.name)
    return inner.stem, inner.suffix.lower(), packing


def decompressed(chunks: Iterator[bytes], name: PurePath) -> Iterator[bytes]:
    """Goes by the first bytes before the name, since standard input has none."""
    start = next(chunks, b"")
    compression = next((each for each in COMPRESSIONS.values() if re.match(each.magic, start)), None)
    if not compression and not _UNPACKED_ALREADY.match(start):
        compression = COMPRESSIONS.get(name.suffix.lower())
    if compression:
        yield from compression.decompress(start, chunks)
    elif start:
        yield start
        yield from chunks
