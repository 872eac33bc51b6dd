import json
import pickle
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coco.errors import RecordError
from coco.stream.codec import decode, encode
from coco.stream.fields import Fields, MissingField
from coco.stream.formats import csv_text

NUMBER = r"-?(0|[1-9][0-9]{0,40})(\.[0-9]{1,30})?([eE][+-]?[0-9]{1,3})?"
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@given(st.from_regex(NUMBER, fullmatch=True))
def test_a_number_is_written_as_it_was_spelt(number):
    record = pickle.loads(pickle.dumps(decode(f'{{"n": [{number}]}}'.encode())))
    assert encode(record).decode() == f'{{"n":[{number}]}}'
    assert float(record["n"][0]) == float(Decimal(number))


def test_an_integer_of_any_length_survives():
    line = b'{"n":' + b"7" * 10_000 + b"}"
    assert encode(decode(line)) == line


@given(st.dictionaries(st.text(), VALUES, max_size=4), st.booleans())
def test_values_and_their_order_survive(record, ascii_only):
    again = json.loads(encode(decode(json.dumps(record, ensure_ascii=ascii_only).encode())))
    assert json.dumps(again) == json.dumps(record)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        pytest.param(b'{"\\ud83d":' * 255 + b"1" + b"}" * 255, "limit of 254 levels", id="too-deep-with-surrogates"),
        (b'{"a": 1, "a": 2}', "'a' appears twice"),
        (b'{"a": "caf\xe9"}', "--encoding"),
        (b'{"a": "open', "unterminated string starting at character 7"),
        (b'{"a": 1}{"a": 2}', "extra data at character 9"),
        (b'{"a": 1}\r{"a": 2}', "ends with LF or CRLF"),
        (b"[1]", "a list, but a record is a JSON object"),
        pytest.param(b'{"a":' * 255 + b"1" + b"}" * 255, "limit of 254 levels", id="just-too-deep"),
        pytest.param(b"[" * 100_000 + b"]" * 100_000, "limit of 254 levels", id="far-too-deep"),
    ],
)
def test_a_bad_line_names_its_cause(line, cause):
    with pytest.raises(RecordError, match=cause):
        decode(line)


def test_what_pythons_json_writes_is_passed_on():
    line = rb'{"a":[NaN,-Infinity,1.10],"\ud83d":{"b":"\udc00\n\\"},"text":"cut \ud83d"}'
    assert encode(record := decode(line)) == line
    assert Fields().text(record) == "cut \ufffd"
    assert "\\udc00" in csv_text([record, record.values(), ["=\ud83d"]]).encode().decode()


def test_the_deepest_record_that_is_read_can_be_written():
    line = b'{"a":' * 254 + b"1" + b"}" * 254
    assert encode(decode(line)) == line


@pytest.mark.parametrize(
    ("record", "name"),
    [
        ({"text": "found", "article": "no"}, None),
        ({"article": "found"}, None),
        ({" TEXT ": "found"}, None),
        ({"Text": "no", "text": "found"}, None),
        ({"a": {"b": "found"}}, "a.b"),
        ({"a.b": "found"}, "a.b"),
        ({"a": ["no", {"b": "found"}]}, "a.1.b"),
    ],
)
def test_the_text_is_found_and_replaced_in_place(record, name):
    fields = Fields(text_field=name)
    before = json.dumps(record)
    copy = dict(record)
    fields.set_text(copy, "new")
    assert fields.text(record) == "found"
    assert json.dumps(record) == before
    assert json.dumps(copy) == before.replace("found", "new")


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"body": "", "title": ""}, "no text field; it has body, title. Use --text-field."),
        ({"Text": "a", "TEXT": "b"}, "no text field"),
        ({"text": None}, "text is null"),
        ({"text": ["a"]}, "text is a list"),
        ({"text": "eleven char"}, "11 characters, over the limit of 10. Raise --max-chars."),
        ({"text": "\ufdfa" * 2}, "36 characters once its ligatures are spelt out"),
    ],
)
def test_an_unusable_text_is_refused(record, cause):
    with pytest.raises(RecordError, match=cause):
        Fields(max_chars=10).text(record)


@pytest.mark.parametrize(
    ("label", "human_label", "meaning"),
    [
        ("Human", None, "human"),
        (" MACHINE", None, "machine"),
        (0, "0", "human"),
        (1, "0", "machine"),
        ("1.0", "1", "human"),
        (False, "False", "human"),
        ("gpt4", "person", "machine"),
        ("human", "0", "human"),
    ],
)
def test_labels(label, human_label, meaning):
    assert Fields(human_label=human_label).label({"label": label}) == meaning


@pytest.mark.parametrize(
    ("label", "human_label", "cause"), [(1, None, "--human-label"), ("", "0", "empty"), (None, "0", "empty")]
)
def test_a_label_is_never_guessed(label, human_label, cause):
    with pytest.raises(RecordError, match=cause):
        Fields(human_label=human_label).label({"label": label})


def test_only_a_human_text_may_lack_a_generator():
    assert Fields().generator({"label": "human"}) == "human"
    with pytest.raises(MissingField, match="--generator-field"):
        Fields().generator({"label": "machine"})


def test_groups():
    group = Fields().group
    assert group({"text": "One  two"}) == group({"text": "one two\n", "group": None}) != group({"text": "one three"})
    assert group(decode(b'{"group": 100000000000000000000001}')) == "100000000000000000000001"
    with pytest.raises(MissingField):
        Fields(group_field="promt").group({"text": "a", "prompt": "b"})
