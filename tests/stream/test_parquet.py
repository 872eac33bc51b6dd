"""Parquet out, and what Parquet input needs beyond the other readers."""

import datetime
import tracemalloc
import uuid
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from coco.errors import CocoError, UsageError
from coco.stream.faults import Tally
from coco.stream.formats import Layout
from coco.stream.job import each_record
from coco.stream.process import Plan
from coco.stream.run import run
from coco.stream.sink import Sink
from coco.stream.source import Source

NANOSECONDS = pa.timestamp("ns", "Asia/Kolkata")
EVERY_TYPE = {
    "text": pa.array([b"caf\xc3\xa9", b"two"]),
    "large": pa.array(["a", None], pa.large_string()),
    "small": pa.array([-128, None], pa.int8()),
    "big": pa.array([2**64 - 1, 0], pa.uint64()),
    "single": pa.array([0.1, float("inf")], pa.float32()),
    "price": pa.array([Decimal("12345678901234567890.10"), Decimal(0)], pa.decimal128(30, 2)),
    "when": pa.array([1, 2**62], NANOSECONDS),
    "far": pa.array([2**60, None], pa.timestamp("ms")),
    "day": pa.array([datetime.date(1, 1, 1), None]),
    "clock": pa.array([5, 6], pa.time64("ns")),
    "wait": pa.array([5, -6], pa.duration("ns")),
    "blob": pa.array([b"\xff\0", b""]),
    "kind": pa.array(["x", "x"]).dictionary_encode(),
    "key": pa.array([uuid.UUID(int=7).bytes, None], pa.uuid()),
    "vector": pa.array([[1, 2], [3, 4]], pa.list_(pa.float32(), 2)),
    "by_name": pa.array([[("a", 1)], []], pa.map_(pa.string(), NANOSECONDS)),
    "meta": pa.array(
        [{"seen": [1, None], "n": 1}, None],
        pa.struct([("seen", pa.list_(NANOSECONDS)), pa.field("n", pa.int16(), nullable=False)]),
    ),
    "never": pa.array([None, None], pa.int16()),
    "yes": [True, None],
}


class Length:
    command, batch_size = "coco-toy", 4

    def __init__(self, fields, stop_at=None):
        self.fields, self.stop_at, self.texts = fields, stop_at, 0

    def signature(self):
        return {}

    def start(self, worker):
        return each_record(self.measure)

    def measure(self, record):
        if self.texts == self.stop_at:
            raise CocoError("stopped.")
        self.texts += 1
        return [{**record, "length": len(self.fields.text(record))}]


def convert(*paths, output="out.parquet", stop_at=None, keep=None, drop=(), **options):
    """Returns how many records were worked on."""
    source = Source(paths)
    job, layout = Length(source.fields, stop_at), Layout("parquet", drop, keep, example={"length": 0})
    run(Plan(job, source, layout), Sink(output and Path(output), **options), Tally(), lambda _: None)
    return job.texts


def read(name, **settings):
    return [item.fault.message if item.fault else item.record for item in Source((name,), **settings).read("coco-toy")]


@pytest.fixture(autouse=True)
def workplace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_every_column_keeps_its_type_and_values():
    pq.write_table(pa.table(EVERY_TYPE, metadata={"made": "here"}), "in.parquet")
    convert("in.parquet")
    before, after = pq.read_table("in.parquet"), pq.read_table("out.parquet")
    assert after.select(before.column_names).schema == before.schema
    assert [name for name in EVERY_TYPE if after[name] != before[name]] == []
    assert after.schema.metadata == {b"made": b"here"}
    assert after["length"].to_pylist() == [4, 3]
    assert sorted(path.name for path in Path().iterdir()) == ["in.parquet", "out.parquet"]


def test_columns_from_json_hold_every_record(write_jsonl):
    records = [
        {"text": "a", "n": 1, "id": 1, "huge": 2**70, "tags": [], "empty": {}},
        {"text": "b", "n": 0.5, "id": "x\ud83d", "tags": [{"k": 1}], "late": float("inf")},
        {"body": "c"},
    ]
    convert(write_jsonl(Path("in.jsonl"), records))
    written = pq.read_table("out.parquet").to_pydict()
    assert [error and error["command"] for error in written.pop("coco_error")] == [None, None, "coco-toy"]
    assert written == {
        "text": ["a", "b", None],
        "n": [1.0, 0.5, None],
        "id": ["1", "x\\ud83d", None],
        "huge": [str(2**70), None, None],
        "tags": [[], [{"k": 1}], None],
        "empty": ["{}", None, None],
        "late": [None, float("inf"), None],
        "body": [None, None, "c"],
        "length": [1, 1, None],
    }
    assert "coco_error" not in read("out.parquet")[0]


def test_a_stopped_run_shows_nothing_and_is_carried_on():
    pq.write_table(pa.table({"text": ["a"] * 10, "when": pa.array(range(10), NANOSECONDS)}), "in.parquet")
    convert("in.parquet", output="unbroken.parquet")
    with pytest.raises(CocoError, match="stopped"):
        convert("in.parquet", resume=True, stop_at=9)
    assert not Path("out.parquet").exists()
    assert [convert("in.parquet", resume=True) for _ in range(2)] == [2, 0]
    assert Path("out.parquet").read_bytes() == Path("unbroken.parquet").read_bytes()
    with pytest.raises(UsageError, match="has grown"):
        convert("in.parquet", "in.parquet", resume=True)


def test_the_files_of_a_folder_get_one_schema_whatever_is_kept():
    Path("in").mkdir()
    table = pa.table({"text": ["a", "bb", None], "day": pa.array([1, 2, 3], pa.date32()), "secret": [1, 2, 3]})
    for number, part in enumerate([table[:0], table[:1], table[1:]]):
        pq.write_table(part, f"in/{number}.parquet")
    options = {"output": None, "folder": Path("out"), "keep": ("length", 2), "drop": ("secret",)}
    assert [convert("in", **options) for _ in range(2)] == [3, 0]
    assert len({pq.read_schema(path) for path in Path("out").glob("*.parquet")}) == 1
    assert pq.read_table("out").to_pylist() == [
        {"text": "bb", "day": datetime.date(1970, 1, 3), "length": 2, "coco_error": None}
    ]


def test_times_of_two_units_are_not_mixed():
    for unit in ("ms", "us"):
        pq.write_table(pa.table({"text": ["a"], "when": pa.array([1], pa.timestamp(unit))}), f"{unit}.parquet")
    with pytest.raises(UsageError, match=r"when is timestamp\[us\] in us.parquet"):
        convert("ms.parquet", "us.parquet")


def test_predictions_have_one_type_in_every_file(shell, write_jsonl):
    Path("in").mkdir()
    write_jsonl(Path("in/short.jsonl"), [{"text": "Too short to judge."}])
    write_jsonl(Path("in/long.jsonl"), [{"text": "The ferry left late, and we sat on the deck with our tea. " * 4}])
    shell("coco-predict -m fast in --output-dir out --format parquet")
    assert pq.read_schema("out/short.parquet") == pq.read_schema("out/long.parquet")
    assert "needs --output-dir" in shell("coco-predict -m fast in --format parquet", status=2).stderr


def test_text_stored_as_bytes_is_read_as_text():
    pq.write_table(
        pa.table({"text": ["é".encode(), b"\xff"], "label": [b"human"] * 2, "blob": [b"a"] * 2}), "a.parquet"
    )
    good, bad = read("a.parquet")
    assert good == {"text": "é", "label": "human", "blob": "YQ=="}
    assert "text holds bytes that are not UTF-8" in bad


def test_nested_times_keep_their_nanoseconds():
    pq.write_table(pa.table({name: EVERY_TYPE[name] for name in ("meta", "by_name")}), "a.parquet")
    record, local = read("a.parquet")[0], "1970-01-01 05:30:00.000000001+0530"
    # Older releases of pyarrow read a map's times in UTC.
    in_utc = pq.read_schema("a.parquet").field("by_name").type.item_type.tz == "UTC"
    assert record["meta"]["seen"][0] == local
    assert record["by_name"][0][1] == ("1970-01-01 00:00:00.000000001Z" if in_utc else local)


def test_wide_rows_are_held_a_few_at_a_time_and_to_the_limit():
    pq.write_table(pa.table({"text": ["a"] * 301, "page": ["x" * 200_000] * 300 + [""]}), "a.parquet")
    source = Source(("a.parquet",), max_line_bytes=100_000)
    tracemalloc.start()
    refused = [item.failed and "--max-line-bytes" in item.fault.message for item in source.read("coco-toy")]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert refused == [True] * 300 + [False]
    assert peak < 15_000_000
