"""An entry is made once and whole, whatever else is going on."""

import multiprocessing
import os
import signal
import time

import pytest

from coco.store import cache
from coco.store.cache import cached, entry_of, file_digest


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("COCO_CACHE", str(tmp_path / "cache"))


def fill(folder):
    (folder / "content").write_text("whole")


def content(key="key", make=fill):
    with cached(entry_of("kind", key), make) as folder:
        return (folder / "content").read_text()


def in_processes(count, work):
    processes = [multiprocessing.get_context("fork").Process(target=work) for _ in range(count)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    return {process.exitcode for process in processes}


def test_fifty_workers_make_it_once_and_see_only_the_whole(tmp_path):
    def slowly(folder):
        (tmp_path / f"maker-{os.getpid()}").touch()
        (folder / "content").write_text("half")
        time.sleep(0.5)
        fill(folder)

    content("another")  # so that the workers inherit their imports
    assert in_processes(50, lambda: os._exit(content(make=slowly) != "whole")) == {0}
    assert len(list(tmp_path.glob("maker-*"))) == 1


def test_a_maker_that_is_killed_or_fails_leaves_nothing_in_the_way():
    def killed(folder):
        (folder / "content").write_text("half")
        os.kill(os.getpid(), signal.SIGKILL)

    def failing(folder):
        assert not list(folder.iterdir())
        (folder / "content").write_text("half")
        raise ZeroDivisionError

    assert in_processes(1, lambda: content(make=killed)) == {-signal.SIGKILL}
    with pytest.raises(ZeroDivisionError):
        content(make=failing)
    assert not list(cache.cache_folder().rglob("content"))
    assert content() == "whole"
    assert content(make=failing) == "whole"


def test_a_cache_that_cannot_be_written_still_serves(tmp_path, monkeypatch, caplog):
    """A file stands in the way, since permissions do not stop root."""
    (tmp_path / "file").touch()
    monkeypatch.setenv("COCO_CACHE", str(tmp_path / "file" / "cache"))
    with cached(entry_of("kind", "key"), fill) as folder:
        assert (folder / "content").read_text() == "whole"
    assert not folder.exists()
    assert "COCO_CACHE" in caplog.text


def test_the_least_used_entries_go(monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 2 * len("whole"))
    for age, key in enumerate(["first", "second"]):
        content(key)
        os.utime(entry_of("kind", key), (age, age))
    content("first")
    content("third")
    assert [entry_of("kind", key).exists() for key in ("first", "second", "third")] == [True, False, True]


def test_a_file_that_is_replaced_gets_another_digest(tmp_path):
    (tmp_path / "weights").write_text("one")
    (tmp_path / "new").write_text("two")
    before = file_digest(tmp_path / "weights")
    (tmp_path / "new").replace(tmp_path / "weights")
    assert file_digest(tmp_path / "weights") != before
