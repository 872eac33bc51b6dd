"""Ways to tell classes of text apart, behind one protocol. A method's module is imported only when it is used."""

from importlib import import_module
from typing import TYPE_CHECKING

from coco.errors import UsageError

if TYPE_CHECKING:
    from coco.methods.protocol import Method

METHODS = {"coco": "coco.Coco", "ngrams": "ngrams.Ngrams", "forest": "forest.Forest"}


def method_class(name: str) -> "type[Method]":
    if name not in METHODS:
        raise UsageError(f"this version of coco has no method {name!r}; it has {', '.join(METHODS)}.")
    module, _, member = METHODS[name].partition(".")
    return getattr(import_module(f"coco.methods.{module}"), member)
