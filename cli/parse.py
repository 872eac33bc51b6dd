"""coco-parse: entities to coherence graph."""

from dataclasses import replace
from functools import partial

from coco.graph.settings import GraphSettings
from coco.stream.compression import split_suffixes
from coco.stream.sink import Sink
from coco.stream.source import Source

from .command import command
from .filtering import run_filter
from .graph_options import graph_options, max_edges_option
from .options import filter_options, into_option


@command(
    "parse",
    examples=[
        ("Add a graph to each record", "coco-parse news.jsonl > parsed.jsonl"),
        ("List the entities of an essay", "coco-parse essay.txt | jq -r '.graph.nodes[].entity' | sort -u"),
        ("Draw an essay's graph with Graphviz", "coco-parse --format dot essay.txt | dot -Tsvg > essay.svg"),
        ("Find entities with BERT, on two cores", "coco-parse --ner hf:dslim/bert-base-NER --jobs 2 news.jsonl"),
    ],
)
@graph_options
@max_edges_option
@into_option("graph")
@partial(filter_options, own_formats=["dot"])
def main(source: Source, sink: Sink, graph_settings: GraphSettings, max_edges: int, into: str) -> None:
    """Add each text's coherence graph.

    The graph has the text's sentences, a node for each mention of an entity, inner edges between different entities in
    one sentence, and inter edges between mentions of one entity in different sentences. Offsets count code points in
    the text as it came.

    The other commands build a graph when they need one, so parsing first never changes a score.
    """
    from coco.graph.dot import as_dot
    from coco.graph.job import ParseJob

    if sink.format is None and sink.path and split_suffixes(sink.path)[1] in (".dot", ".gv"):
        sink = replace(sink, format="dot")
    render = partial(as_dot, into) if sink.format == "dot" else None
    run_filter(ParseJob(source.fields, graph_settings, into, max_edges), source, sink, render=render)
