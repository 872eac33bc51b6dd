"""A reader for each input format. A reader yields items, and raises RecordError if it cannot go on with its file."""

import importlib
from types import ModuleType

from coco.stream.codec import Misread


def import_extra(module: str, extra: str, what: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError:
        raise Misread(f"reading {what} needs an extra (pip install 'coco-detect[{extra}]').") from None
