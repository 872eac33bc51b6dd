"""Fixtures for running the installed commands as a user would."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

# The commands sit beside the interpreter, whose environment need not be activated.
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
# A shell starts background jobs with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def as_jsonl(records):
    return "".join(json.dumps(record) + "\n" for record in records)


class Finished:
    def __init__(self, process):
        self.status = process.returncode
        self.stdout = process.stdout.decode()
        self.stderr = process.stderr.decode()

    @property
    def records(self):
        return [json.loads(line) for line in self.stdout.split("\n") if line]


@pytest.fixture(scope="session")
def shell():
    """Run a bash pipeline. `stdin` is text, bytes or a list of records. `status=None` accepts any exit status."""

    def run(pipeline, stdin=b"", *, cwd=None, env=None, status=0, timeout=300):
        if isinstance(stdin, list):
            stdin = as_jsonl(stdin)
        process = subprocess.run(
            ["bash", "-o", "pipefail", "-c", pipeline],
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            capture_output=True,
            cwd=cwd,
            env={**os.environ, **(env or {})},
            timeout=timeout,
        )
        finished = Finished(process)
        assert "Traceback" not in finished.stderr, finished.stderr
        assert status is None or finished.status == status, finished.stderr
        return finished

    return run


@pytest.fixture(scope="session")
def write_jsonl():
    def write(path, records):
        path.write_text(as_jsonl(records))
        return path

    return write
