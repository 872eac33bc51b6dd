"""The geometry of a coherence graph, after appendix A.7 of the CoCo paper. `definitions.py` defines each figure."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import igraph

from coco.stats.entropy import entropy


@dataclass(frozen=True)
class Geometry:
    figures: dict[str, float]
    degrees: list[int]
    cores: list[int]


def geometry(entities: Sequence[str], edges: Sequence[Sequence]) -> Geometry:
    """`entities` has one name for each node, and an edge is (node, node, relation), each pair at most once."""
    nodes = len(entities)
    graph = igraph.Graph(n=nodes, edges=[(edge[0], edge[1]) for edge in edges])
    relations = Counter(edge[2] for edge in edges)
    degrees, cores = graph.degree(), graph.coreness()
    components = graph.connected_components().sizes()
    # Dividing by at least 1 makes every figure of an empty graph 0.
    divisor = max(nodes, 1)
    figures = {
        "nodes": nodes,
        "entities": len(set(entities)),
        "edges": len(edges),
        "inner_edges": relations["inner"],
        "inter_edges": relations["inter"],
        "density": 2 * len(edges) / max(nodes * (nodes - 1), 1),
        "mean_degree": 2 * len(edges) / divisor,
        "max_degree": max(degrees, default=0),
        "components": len(components),
        "mean_component_size": nodes / max(len(components), 1),
        "largest_component_share": max(components, default=0) / divisor,
        "clustering": graph.transitivity_avglocal_undirected(mode="zero") if nodes else 0.0,
        "mean_core": sum(cores) / divisor,
        "degeneracy": max(cores, default=0),
        "entropy": entropy(degrees),
    }
    return Geometry(figures, degrees, cores)
