"""One record to and from JSON, without changing a value."""

import codecs
import json
from collections import Counter
from functools import partial
from typing import Any

import orjson

from coco.errors import RecordError

Record = dict[str, Any]

MAX_DEPTH = 254
TOO_DEEP = f"nested deeper than the limit of {MAX_DEPTH} levels. Flatten the record."


class Misread(RecordError):
    """A fault that suggests wrong options rather than a bad record. If the input has nothing else, the run stops."""


class WrongEncoding(Misread):
    @classmethod
    def of(cls, encoding: str) -> "WrongEncoding":
        return cls(f"not valid {encoding.upper()}. Name its encoding with --encoding, such as cp1252 or utf-16.")


class ExactNumber(float):
    """A number that orjson would round or respell, or NaN. It computes as a float and is written as it came."""

    literal: str

    def __new__(cls, literal: str) -> "ExactNumber":
        number = super().__new__(cls, literal)
        number.literal = literal
        return number

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return type(self), (self.literal,)

    def __repr__(self) -> str:
        return self.literal


def encode(value: Any) -> bytes:
    """Compact JSON without a newline. Use it for anything that holds values from a user's record."""
    try:
        return orjson.dumps(value, default=_spell_exactly, option=orjson.OPT_SERIALIZE_NUMPY)
    except orjson.JSONEncodeError as error:
        if "surrogate" not in str(error):
            raise
    return _encode_with_surrogates(value, MAX_DEPTH)


def _encode_with_surrogates(value: Any, levels: int) -> bytes:
    """UTF-8 cannot hold half of a surrogate pair, as in an emoji that was cut in two. A JSON escape can."""
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace")
    if not isinstance(value, dict | list | tuple):
        return encode(value)
    if not levels:
        raise RecordError(TOO_DEEP)
    inner = partial(_encode_with_surrogates, levels=levels - 1)
    if isinstance(value, dict):
        return b"{%b}" % b",".join([inner(name) + b":" + inner(part) for name, part in value.items()])
    return b"[%b]" % b",".join(map(inner, value))


def spell(value: Any) -> str:
    """A string as it is, but for an escape in place of a lone surrogate. Anything else as JSON."""
    return (value.encode(errors="backslashreplace") if isinstance(value, str) else encode(value)).decode()


def decode(line: bytes) -> Record:
    try:
        record = orjson.loads(line)
        # orjson rounds long numbers and drops repeated keys, so it is trusted only if it gives the line back.
        exact = orjson.dumps(record) == line
    except (orjson.JSONDecodeError, orjson.JSONEncodeError):
        exact = False
    if not exact:
        record = _decode_exactly(line)
    if not isinstance(record, dict):
        raise RecordError(f'{kind_of(record)}, but a record is a JSON object such as {{"text": "..."}}.')
    return record


def kind_of(value: Any) -> str:
    kinds = {str: "a string", list: "a list", dict: "an object", bool: "true or false", type(None): "null"}
    return kinds.get(type(value), "a number")


def _decode_exactly(line: bytes) -> Any:
    try:
        value = _EXACT.decode(line.removeprefix(codecs.BOM_UTF8).decode())
        encode(value)
    except UnicodeDecodeError:
        raise WrongEncoding.of("utf-8") from None
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at")
        message = f"not valid JSON: {cause[0].lower()}{cause[1:]} at character {error.pos + 1}."
        if cause == "Extra data":
            message += " A line holds one record and nothing else, and ends with LF or CRLF."
        raise RecordError(message) from None
    except (RecursionError, orjson.JSONEncodeError):
        raise RecordError(TOO_DEEP) from None
    return value


def _spell_exactly(value: Any) -> orjson.Fragment:
    if isinstance(value, ExactNumber):
        return orjson.Fragment(value.literal)
    raise TypeError


def _integer(literal: str) -> int | ExactNumber:
    fits = len(literal) <= 20 and literal != "-0" and -(2**63) <= int(literal) < 2**64
    return int(literal) if fits else ExactNumber(literal)


def _fraction(literal: str) -> float:
    number = float(literal)
    return number if orjson.dumps(number).decode() == literal else ExactNumber(literal)


def _object(pairs: list[tuple[str, Any]]) -> Record:
    record = dict(pairs)
    if len(record) < len(pairs):
        [(name, _)] = Counter(name for name, _ in pairs).most_common(1)
        raise RecordError(f"the field {name[:40]!r} appears twice, and one value would be lost. Rename one.")
    return record


_EXACT = json.JSONDecoder(
    parse_int=_integer, parse_float=_fraction, parse_constant=ExactNumber, object_pairs_hook=_object
)
