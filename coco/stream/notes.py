"""The hidden file beside an output, which says what made it and how far that run got."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from coco.stream.codec import Record
from coco.stream.inputs import NOTE_SUFFIX, PARTIAL_SUFFIX


def hidden_beside(output: Path, suffix: str) -> Path:
    return output.with_name(f".{output.name}{suffix}")


@dataclass
class Note:
    """`input` identifies what was read, and `size` and `checksum` what was written.

    The notes of version 0.1 have no `checksum`, but a `tail`: that of the last few thousand bytes.
    """

    settings: Record
    input: str = ""
    read: int = 0
    bad: int = 0
    size: int = 0
    checksum: int | None = None
    tail: int = 0
    header: list[str] | None = None
    # Set while a run with --resume is unfinished, so that forgetting the flag does not wipe its work.
    guarded: bool = False
    finished: bool = False

    @classmethod
    def of(cls, output: Path) -> "Note | None":
        try:
            return cls(**json.loads(hidden_beside(output, NOTE_SUFFIX).read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return None

    def save(self, output: Path) -> None:
        draft = hidden_beside(output, NOTE_SUFFIX + PARTIAL_SUFFIX)
        draft.write_text(json.dumps(asdict(self)))
        draft.replace(hidden_beside(output, NOTE_SUFFIX))

    @staticmethod
    def remove(output: Path) -> None:
        hidden_beside(output, NOTE_SUFFIX).unlink(missing_ok=True)
