"""Paid replies, put on disk the moment they arrive.

The output holds whole records in input order, so after a kill it lacks the replies that overtook a slower one, first
steps and rejected samples. A request is a function of its record and the settings, so a later run finds them here.
"""

import json
import sqlite3
import threading
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..errors import CocoError
from ..stream.guards import is_stream
from ..stream.sink import Sink
from .backend import Reply


class Journal:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()
        self._database: sqlite3.Connection | None = None

    @classmethod
    def beside(cls, sink: Sink) -> "Journal | None":
        """None for a pipe or a device, which no later run can carry on."""
        if sink.folder:
            return cls(sink.folder / (f".replies-{sink.shard[0]}-of-{sink.shard[1]}" if sink.shard else ".replies"))
        if sink.path and not is_stream(sink.path):
            return cls(sink.path.with_name(sink.path.name + ".replies"))
        return None

    def find(self, key: str) -> Reply | None:
        rows = self._run("SELECT reply FROM replies WHERE request = ?", key) if self.path.exists() else []
        return Reply(**json.loads(rows[0][0])) if rows else None

    def keep(self, key: str, reply: Reply) -> None:
        self._run("INSERT OR IGNORE INTO replies VALUES (?, ?)", key, json.dumps(asdict(reply)))

    def discard(self) -> None:
        if self._database:
            self._database.close()
        self.path.unlink(missing_ok=True)

    def _run(self, statement: str, *values: str) -> list[Any]:
        with self._lock:
            try:
                if self._database is None:
                    self._database = sqlite3.connect(self.path, isolation_level=None, check_same_thread=False)
                    self._database.execute("CREATE TABLE IF NOT EXISTS replies (request TEXT PRIMARY KEY, reply TEXT)")
                return self._database.execute(statement, values).fetchall()
            except sqlite3.Error as error:
                raise CocoError(f"cannot keep replies in {self.path}: {error}. Check the file and its disk.") from error
