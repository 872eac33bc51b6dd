"""A record's `graph` in Graphviz's language, with a box around each sentence's mentions."""

from itertools import groupby
from typing import Any

from coco.graph.document import entity_of
from coco.stream.terminal import printable

_STYLES = {"inner": "", "inter": ' [style=dashed, color="#00825f"]'}


def quoted(text: str) -> str:
    """Graphviz reads backslashes and HTML entities in a label."""
    plain = printable(" ".join(text.split()))
    return '"' + plain.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") + '"'


def _name_of(node: dict[str, Any]) -> str:
    """As it was written, unless that holds markup or a disguise."""
    return node["text"] if entity_of(" ".join(node["text"].split())) == node["entity"] else node["entity"]


def as_dot(field: str, name: str, record: dict[str, Any]) -> str:
    graph = record[field]
    lines = [f"graph {{\n  label={quoted(name)}; labelloc=t; rankdir=LR; node [shape=box, style=rounded];"]
    for sentence, nodes in groupby(enumerate(graph["nodes"]), lambda pair: pair[1]["sentence"]):
        lines.append(f'  subgraph cluster_{sentence} {{\n    label="sentence {sentence + 1}"; color=grey;')
        lines += [*(f"    {number} [label={quoted(_name_of(node))}];" for number, node in nodes), "  }"]
    lines += [f"  {a} -- {b}{_STYLES[relation]};" for a, b, relation in graph["edges"]]
    return "\n".join([*lines, "}"])
