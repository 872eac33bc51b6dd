"""The options that shape a coherence graph, for every command that builds one."""

import functools
from typing import Any

import click

from coco.graph.settings import INNER_CHOICES, MAX_EDGES, GraphSettings

from .options import POSITIVE, Callback, NameOrPath

ner_option = click.option(
    "--ner",
    type=NameOrPath("rules", "en_core_web_sm", "hf:dslim/bert-base-NER"),
    default=GraphSettings.ner,
    metavar="NAME",
    help="What finds the entities: rules, a spaCy pipeline, or hf:NAME for a Hugging Face model.",
)

inner_option = click.option(
    "--inner",
    type=click.Choice(INNER_CHOICES),
    default=GraphSettings.inner,
    help="Within a sentence, join all different entities, or only neighbours.",
)

max_edges_option = click.option(
    "--max-edges", type=POSITIVE, default=MAX_EDGES, metavar="N", help="Refuse a text whose graph has more edges."
)


def graph_options(function: Callback) -> Callback:
    """--ner and --inner. The command is passed `graph_settings`."""

    @functools.wraps(function)
    def with_settings(ner: str, inner: str, **options: Any) -> Any:
        return function(graph_settings=GraphSettings(ner, inner), **options)

    return ner_option(inner_option(with_settings))
