import bz2
import csv
import datetime
import gzip
import io
import json
import lzma
import os
import random
import sys
import tracemalloc
from decimal import Decimal

import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from coco.stream.codec import decode, encode
from coco.stream.compression import COMPRESSIONS
from coco.stream.readers.arrays import read_json
from coco.stream.readers.documents import read_lines
from coco.stream.readers.tables import read_table
from coco.stream.source import Source

PACKERS = {".gz": gzip.compress, ".xz": lzma.compress, ".bz2": bz2.compress, ".zst": COMPRESSIONS[".zst"].compress}
# Mostly the characters that mean something to one of the formats.
AWKWARD = st.text(st.sampled_from('"\\[]{},;|\t\r\n \u2028\x85é😀ab'), max_size=12)
RECORDS = st.lists(
    st.fixed_dictionaries({"text": AWKWARD, "more": st.lists(st.lists(AWKWARD, max_size=2), max_size=2)}), max_size=4
)


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Save `content` under `name` and read it: each record, or the message of its error."""
    monkeypatch.chdir(tmp_path)

    def read(name, content=None, **settings):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        entries = Source((name,), **settings).read("coco-test")
        return [entry.record["coco_error"]["message"] if entry.failed else entry.record for entry in entries]

    return read


def cut(data, size):
    return (data[start : start + size] for start in range(0, len(data), size))


LAYOUTS = {
    "lines": lambda records: "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records),
    "windows": lambda records: "\r\n\r\n".join(map(json.dumps, records)),
    "array": json.dumps,
    "indented array": lambda records: json.dumps(records, indent=2, ensure_ascii=False),
    "jq": lambda records: "\n".join(json.dumps(record, indent=2) for record in records),
    "two arrays": lambda records: json.dumps(records[:1]) + "\n" + json.dumps(records[1:]),
}


@given(records=RECORDS, size=st.integers(1, 40))
def test_json_reads_the_same_in_every_layout_wherever_the_chunks_end(records, size):
    for layout, lay_out in LAYOUTS.items():
        items = read_json("f", cut(lay_out(records).encode(), size), 10_000)
        assert [decode(item.content) for item in items] == records, layout


@given(
    rows=st.lists(st.tuples(AWKWARD, AWKWARD), max_size=4),
    separator=st.sampled_from(",;\t|"),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    size=st.integers(1, 40),
)
def test_csv_reads_the_same_in_every_dialect(rows, separator, ending, quoting, size):
    def line(cells):
        text = io.StringIO()
        csv.writer(text, delimiter=separator, quoting=quoting).writerow(cells)
        return text.getvalue().removesuffix("\r\n")

    data = ending.join(map(line, [("id", "text"), *rows])).encode()
    items = read_table("f", cut(data, size), 10_000, ",;\t|", ["text"])
    assert [item.content for item in items] == [{"id": a, "text": b} for a, b in rows if (a + b).strip()]


@given(
    lines=st.lists(st.tuples(st.sampled_from(["é", "a\u2028b", " "]), st.sampled_from(["\n", "\r\n", "\r"]))),
    size=st.integers(1, 9),
)
def test_lines_of_prose_may_end_in_any_way(lines, size):
    items = read_lines("f", cut("".join(map("".join, lines)).encode(), size), 100, "text")
    assert [item.content for item in items] == [
        {"id": f"f:{number}", "text": text} for number, (text, _) in enumerate(lines, 1) if text != " "
    ]


@pytest.mark.parametrize("kind", ["json", "jsonl", "csv", "tsv", "lines", "text", "parquet", "docx", "pdf"])
def test_damaged_bytes_give_records_or_errors_that_can_be_written(read, kind):
    chance = random.Random(kind)
    sound = b'[{"text": "a,\\"b"},\n{"text": 1e5}]\nid,text\r\n1,"x\ny"\n'
    for _ in range(150):
        data = bytearray(chance.choice([sound, sound[20:], sound[35:], gzip.compress(sound, mtime=0)]))
        for _ in range(3):
            data[chance.randrange(len(data))] = chance.choice(b'\0\xff"\\\r\n[{},')
        results = read("file", bytes(data), format=kind, max_line_bytes=chance.choice([10, 1000]))
        assert json.loads(encode(results)) == results


@pytest.mark.parametrize("suffix", PACKERS)
def test_archives_are_read_across_their_members(read, suffix):
    pack = PACKERS[suffix]
    assert read(f"a.jsonl{suffix}", pack(b'{"n": 1}\n{"n"') + pack(b": 2}")) == [{"n": 1}, {"n": 2}]
    assert read(f"a.CSV{suffix}", pack(b"text\nhello")) == [{"text": "hello"}]


@pytest.mark.parametrize("suffix", PACKERS)
def test_a_truncated_archive_keeps_what_came_before(read, suffix):
    chance = random.Random(0)
    records = [{"text": chance.randbytes(500).hex()} for _ in range(600)]
    data = LAYOUTS["lines"](records).encode()
    packed = bz2.compress(data, 1) if suffix == ".bz2" else PACKERS[suffix](data)
    *kept, error = read(f"a.jsonl{suffix}", packed[:-2000])
    assert len(kept) > 450
    assert kept == records[: len(kept)]
    assert f"the archive is cut short. Fetch it again. Nothing after a.jsonl{suffix}:{len(kept)} was read" in error


@pytest.mark.parametrize("suffix", PACKERS)
def test_an_archive_gives_all_its_records_or_an_error(read, suffix):
    first, second = (PACKERS[suffix](part) for part in (b"text\none\n", b"two\n"))
    name, whole = f"a.csv{suffix}", [{"text": "one"}, {"text": "two"}]
    assert read(name, first + bytes(4) + second + bytes(512)) == read(name, b"text\none\ntwo\n") == whole
    both = first + second
    for place in range(len(both)):
        if place != len(first):
            assert "cut short" in read(name, both[:place])[-1]
        damaged = read(name, both[:place] + bytes([both[place] ^ 16]) + both[place + 1 :])
        assert damaged == whole or "Fetch it again" in damaged[-1]
    assert "Nothing after" in read(name, first + b"x" + second)[-1]


def test_a_truncated_array_keeps_what_came_before(read):
    first, error = read("a.json", '[{"n": 1}, {"n": 2')
    assert first == {"n": 1}
    assert "the JSON ends early" in error


def test_an_array_goes_on_after_a_bad_element(read):
    results = read("a.json", '[{"n": 1}, 7, {"n": None}, {"long": "' + "]" * 99 + '"}, {"n": 2}]', max_line_bytes=50)
    assert (results[0], results[4]) == ({"n": 1}, {"n": 2})
    assert results[1].startswith("a.json:2: a number")
    assert "not valid JSON" in results[2]
    assert "--max-line-bytes" in results[3]


def test_boms_and_blank_lines_are_ordinary(read):
    results = read("a.jsonl", '\ufeff{"n": 1}\n\n \t\n\ufeff{"n": 2}\n{oops')
    assert results[:2] == [{"n": 1}, {"n": 2}]
    assert results[2].startswith("a.jsonl:5: not valid JSON")


@pytest.mark.parametrize("above", ["```json", "// exported on Monday"])
def test_a_line_above_an_indented_array_gets_one_message(read, above):
    [error] = read("a.json", f"{above}\n" + json.dumps([{"n": 1}, {"n": 2}], indent=2))
    assert "Remove the comment or code fence" in error


def test_stray_lines_before_the_records_are_only_bad_records(read):
    results = read("a.jsonl", 'Loading...\n{"n": 1}\n')
    assert results[0].startswith("a.jsonl:1: not valid JSON")
    assert results[1:] == [{"n": 1}]


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("a.jsonl", b'{"text": "', b'"}\n{"text": "next"}'),
        ("a.json", b'[{"text": "', b'"}, {"text": "next"}]'),
        ("a.csv", b'text\n"one\ntwo', b'\nthree"\nnext'),
    ],
)
def test_an_overlong_record_is_stepped_over_without_being_held(tmp_path, name, before, after):
    (tmp_path / name).write_bytes(before + b"x" * 20_000_000 + after)
    tracemalloc.start()
    refused, following = Source((tmp_path / name,), max_line_bytes=100_000).read("coco-test")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert "limit of 100,000 bytes. Raise --max-line-bytes" in refused.record["coco_error"]["message"]
    assert len(refused.record["coco_error"]["raw"]) == 64 * 1024
    assert following.record == {"text": "next"}
    assert peak < 5_000_000


@pytest.mark.parametrize(
    "content",
    [
        '\ufeffid,text\r\n007,"a, b"\r\n',
        "id;text\n\n;\n007;a, b\n;;\n",
        "sep=;\nid;text\n007;a, b",
        "id\ttext\n007\ta, b",
        'id, text\n007, "a, b"',
        'Essays of the spring term,\n,\nid,text\n007,"a, b"',
        'id,text,,\n007,"a, b",,\nid,text,,\n',
    ],
)
def test_csv_as_spreadsheets_save_it(read, content):
    assert read("a.csv", content) == [{"id": "007", "text": "a, b"}]


def test_csv_columns(read):
    assert read("a.csv", "Text\nWell, yes; no\n") == [{"Text": "Well, yes; no"}]
    assert read("a.csv", "Who, where, why?;text\nme;a, b") == [{"Who, where, why?": "me", "text": "a, b"}]
    assert read("a.csv", "essay\nfirst\nsecond\n") == [{"essay": "first"}, {"essay": "second"}]
    assert read("a.csv", ",q,q,text\n0,a,b") == [{"column_1": "0", "q": "a", "q_3": "b", "text": ""}]
    assert read("a.csv", "text,text\na,b") == ["a.csv: two columns are named 'text'. Rename one."]


@pytest.mark.parametrize("template", ["{}\t{}", "{1}\t{0}", "{}\t{}\tx"])
def test_a_tsv_without_quoting_keeps_its_rows(read, caplog, template):
    texts = ['"Never closed', "plain", 'closed here"', '"Yes," he said', '"Last']
    content = "\n".join(template.format(*row) for row in [("id", "text"), *enumerate(texts)])
    assert [record["text"] for record in read("a.tsv", content)] == texts
    assert caplog.text.count("opens with a quote") == 1


def test_a_tsv_from_a_spreadsheet_keeps_its_quoting(read, caplog):
    content = 'id\ttext\n1\t"One,\n\n\t""two"""\n2\t"a\tb"\n3\t"c\nd"\n'
    assert [record["text"] for record in read("a.tsv", content)] == ['One,\n\n\t"two"', "a\tb", "c\nd"]
    assert not caplog.text
    assert read("a.tsv", 'text\n"one\ntwo"') == [{"text": "one\ntwo"}]
    assert "a.tsv:2: a quote joins several lines" in caplog.text


def test_a_bad_csv_row_is_named_by_its_line(read):
    results = read("a.csv", b'id,text\n1,"two\nlines"\n2,a,b\n3,"Yes," he said\n4,caf\xe9\n5,fine\n6,"open\n7,b')
    assert results[0] == {"id": "1", "text": "two\nlines"}
    assert results[1].startswith("a.csv:4: the row has more cells")
    assert results[2].startswith("a.csv:5: the row has a stray quote")
    assert results[3].startswith("a.csv:6: not valid UTF-8")
    assert results[4] == {"id": "5", "text": "fine"}
    assert results[5].startswith("a.csv:8-9: the row has a stray quote")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
@pytest.mark.parametrize(
    ("name", "content"), [("a.jsonl", '{"text": "café"}\n'), ("a.csv", "text\ncafé\n"), ("a.txt", "café")]
)
def test_another_encoding_is_read_only_when_named(read, name, content, encoding):
    [error] = read(name, content.encode(encoding))
    assert "--encoding" in error
    assert [record["text"] for record in read(name, encoding=encoding)] == ["café"]


def test_prose(read):
    assert read("a.md", "\ufeff# One\r\n\r\nTwo") == [{"id": "a.md", "text": "# One\r\n\r\nTwo"}]
    assert read("a.md", format="lines") == [{"id": "a.md:1", "text": "# One"}, {"id": "a.md:3", "text": "Two"}]
    assert "--max-line-bytes" in read("a.md", max_line_bytes=5)[0]


def test_parquet_keeps_every_value(read):
    columns = {
        "text": ["a"],
        "big": pyarrow.array([2**64 - 1], pyarrow.uint64()),
        "price": [Decimal("12345678901234567890.10")],
        "gap": [float("nan")],
        "when": pyarrow.array([1], pyarrow.timestamp("ns")),
        "meta": [{"blob": b"\xff", "day": datetime.date(2020, 1, 2), "tags": ["x", None]}],
    }
    pyarrow.parquet.write_table(pyarrow.table(columns), "a.parquet")
    assert encode(read("a.parquet")) == (
        b'[{"text":"a","big":18446744073709551615,"price":12345678901234567890.10,"gap":"NaN",'
        b'"when":"1970-01-01 00:00:00.000000001","meta":{"blob":"/w==","day":"2020-01-02","tags":["x",null]}}]'
    )


def test_parquet_of_many_batches_and_in_an_archive(read, tmp_path):
    records = [{"n": n} for n in range(1000)]
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), "a.parquet", row_group_size=300)
    assert read("a.parquet") == read("a.parquet.gz", gzip.compress((tmp_path / "a.parquet").read_bytes())) == records


def test_a_missing_extra_is_named(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow.parquet", None)
    assert "pip install 'coco-detect[parquet]'" in read("a.parquet", "anything")[0]


def test_the_parts_of_a_dump_need_no_format_in_their_names(read, tmp_path):
    (tmp_path / "in").mkdir()
    files = {"_SUCCESS": b"", "RC_2023-01.zst": PACKERS[".zst"](b'{"n": 1}'), "_a.txt": b"a", "part-00000": b'{"n": 2}'}
    for name, content in files.items():
        (tmp_path / "in" / name).write_bytes(content)
    assert read("in") == [{"n": 1}, {"id": "in/_a.txt", "text": "a"}, {"n": 2}]


def test_a_folder_is_read_in_order_and_no_file_is_passed_over(read, tmp_path, caplog):
    folder = tmp_path / "in"
    (folder / "b").mkdir(parents=True)
    for name in ["c.txt", "b/z.md", "a.TXT", ".hidden.txt", "d.png", "e.xlsx", os.fsdecode(b"f\xff.txt")]:
        (folder / name).write_text("words")
    (folder / "g.txt").symlink_to("nowhere")
    (folder / "h.txt").symlink_to(".")
    os.mkfifo(folder / "i.txt")
    caplog.set_level("INFO")
    assert [result if isinstance(result, str) else result["id"] for result in read("in")] == [
        "in/a.TXT",
        "in/b/z.md",
        "in/c.txt",
        "in/d.png: an unknown kind of file. Rename it, or name its format with --input-format.",
        "in/e.xlsx: .xlsx files cannot be read. Save it as CSV.",
        "in/f\\xff.txt",
        "in/g.txt: No such file or directory.",
        "in/h.txt: Is a directory.",
        "in/i.txt: not a regular file. Name it on the command line to read it.",
    ]
    assert "left out 1 hidden file" in caplog.text
