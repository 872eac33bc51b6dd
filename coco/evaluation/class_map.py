"""Folding generator names into a model's classes, by a TOML file of name patterns."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from fnmatch import translate
from importlib.resources import files
from pathlib import Path

from coco.errors import UsageError

FAMILIES = "families"
OTHER = "other"  # its class for the families that have none of their own
_EXAMPLE = 'claude = ["claude-*"]'


def _fold(name: str) -> str:
    return name.strip().casefold().replace("_", "-").replace(" ", "-")


class ClassMap:
    """Each class has shell patterns. A name belongs to the first class that has a pattern for it."""

    def __init__(self, patterns: Mapping[str, Sequence[str]], name: str) -> None:
        self.name = name
        self.classes = tuple(patterns)
        self._rules = [
            (re.compile(translate(_fold(pattern))), target) for target, globs in patterns.items() for pattern in globs
        ]

    @classmethod
    def load(cls, name: str | Path) -> "ClassMap":
        """Read `families`, the bundled model's map, or the user's file."""
        file = files("coco.bundled") / "families.toml" if name == FAMILIES else Path(name)
        try:
            table = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise UsageError(
                f"cannot read the class map {name}: {error.strerror}. Give a TOML file, or the word {FAMILIES}."
            ) from error
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise UsageError(
                f"the class map {name} is not TOML in UTF-8: {error}. Write one line a class, such as {_EXAMPLE}."
            ) from error
        if not table:
            raise UsageError(f"the class map {name} is empty. Write one line a class, such as {_EXAMPLE}.")
        patterns = {target: [globs] if isinstance(globs, str) else globs for target, globs in table.items()}
        for target, globs in patterns.items():
            if not isinstance(globs, list) or not all(isinstance(pattern, str) for pattern in globs):
                raise UsageError(
                    f"in the class map {name}, {target!r} is not a list of patterns. Write it like {_EXAMPLE}, "
                    "and put a class name that has a dot in quotes."
                )
        return cls(patterns, str(name))

    def map(self, name: str) -> str:
        """The class of a generator. A name that nothing matches is refused, since a guess would be a wrong label."""
        whole = _fold(name)
        without_owner = whole.rpartition("/")[2]
        for pattern, target in self._rules:
            if pattern.match(whole) or pattern.match(without_owner):
                return target
        remedy = "Give --class-map a file of your own that has one" if self.name == FAMILIES else "Add one"
        raise UsageError(f"the class map {self.name} has no pattern for {name!r}. {remedy}.")
