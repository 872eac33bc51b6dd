"""The state of an unfinished run, in one file that is replaced atomically."""

import os
from pathlib import Path
from typing import Any

import torch

from coco.errors import UsageError


class Checkpoint:
    """`signature` holds all that must stay the same for a resumed run to end as an unbroken one would."""

    def __init__(self, folder: Path, signature: dict[str, Any]) -> None:
        self._file = folder / "state.pt"
        self._signature = signature

    def save(self, state: dict[str, Any]) -> None:
        self._file.parent.mkdir(parents=True, exist_ok=True)
        partial = self._file.with_suffix(".partial")
        with partial.open("wb") as file:
            torch.save({"signature": self._signature, "state": state}, file)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(self._file)

    def load(self) -> dict[str, Any] | None:
        if not self._file.exists():
            return None
        saved = torch.load(self._file, map_location="cpu", weights_only=True)
        if changed := [name for name, value in self._signature.items() if saved["signature"].get(name) != value]:
            raise UsageError(
                f"the run in {self._file.parent} had other {', '.join(changed).replace('_', '-')}. "
                "Resume with the same data and options, or start again with --overwrite in place of --resume."
            )
        return saved["state"]
