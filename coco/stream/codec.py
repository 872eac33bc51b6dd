"""One record to and from JSON, without changing a value."""

import codecs
import json
from collections import Counter
from typing import Any, NoReturn

import orjson

from coco.errors import RecordError

Record = dict[str, Any]

TOO_DEEP = "nested deeper than the limit of 254 levels. Flatten the record."


class Misread(RecordError):
    """A fault that suggests wrong options rather than a bad record. If the input has nothing else, the run stops."""


class WrongEncoding(Misread):
    @classmethod
    def of(cls, encoding: str) -> "WrongEncoding":
        return cls(f"not valid {encoding.upper()}. Name its encoding with --encoding, such as cp1252 or utf-16.")


class ExactNumber(float):
    """A number that orjson would round or respell. It computes as a float and is written as it came."""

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
    return orjson.dumps(value, default=_spell_exactly, option=orjson.OPT_SERIALIZE_NUMPY)


def spell(value: Any) -> str:
    """A string as it is, and anything else as JSON."""
    return value if isinstance(value, str) else encode(value).decode()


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
    except RecursionError:
        raise RecordError(TOO_DEEP) from None
    except orjson.JSONEncodeError as error:
        if "surrogate" in str(error):
            raise RecordError("a string has a lone surrogate (half of a \\ud800-\\udfff pair). Remove it.") from None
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


def _constant(name: str) -> NoReturn:
    raise RecordError(f"not valid JSON: it has {name}, which JSON does not allow. Write null instead.")


def _object(pairs: list[tuple[str, Any]]) -> Record:
    record = dict(pairs)
    if len(record) < len(pairs):
        [(name, _)] = Counter(name for name, _ in pairs).most_common(1)
        raise RecordError(f"the field {name[:40]!r} appears twice, and one value would be lost. Rename one.")
    return record


_EXACT = json.JSONDecoder(
    parse_int=_integer, parse_float=_fraction, parse_constant=_constant, object_pairs_hook=_object
)
