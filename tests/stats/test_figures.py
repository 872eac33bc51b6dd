"""Geometry against networkx, style against counts by hand, and the streamed summary against numpy."""

import math
import random
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import jensenshannon
from scipy.stats import entropy, ttest_ind

from coco.errors import UsageError
from coco.stats.definitions import FIGURES, GEOMETRY, STYLE
from coco.stats.geometry import geometry
from coco.stats.plots import principal_components
from coco.stats.style import style_features
from coco.stats.summary import MAX_GROUPS, SAMPLE_SIZE, Summary
from coco.stats.words import syllables
from coco.text.normalise import normalise


@pytest.mark.parametrize("seed", range(30))
def test_geometry_of_random_graphs(seed):
    rng = random.Random(seed)
    n, chance = rng.randint(1, 40), rng.choice([0, 0.03, 0.1, 0.3, 1])
    edges = [(a, b, rng.choice(["inner", "inter"])) for a, b in combinations(range(n), 2) if rng.random() < chance]
    graph = nx.empty_graph(n)
    graph.add_edges_from(edge[:2] for edge in edges)
    degrees, cores = [graph.degree[i] for i in range(n)], [nx.core_number(graph)[i] for i in range(n)]
    sizes = [len(component) for component in nx.connected_components(graph)]

    found = geometry([str(i % 5) for i in range(n)], edges)
    assert (found.degrees, found.cores) == (degrees, cores)
    assert found.figures == pytest.approx(
        {
            "nodes": n,
            "entities": min(n, 5),
            "edges": graph.number_of_edges(),
            "inner_edges": sum(edge[2] == "inner" for edge in edges),
            "inter_edges": sum(edge[2] == "inter" for edge in edges),
            "density": nx.density(graph),
            "mean_degree": np.mean(degrees),
            "max_degree": max(degrees),
            "components": len(sizes),
            "mean_component_size": np.mean(sizes),
            "largest_component_share": max(sizes) / n,
            "clustering": nx.average_clustering(graph),
            "mean_core": np.mean(cores),
            "degeneracy": max(cores),
            "entropy": entropy(degrees) if edges else 0,
        }
    )


def test_every_figure_of_an_empty_graph_or_text_is_defined_and_zero():
    assert geometry([], []).figures == dict.fromkeys(GEOMETRY, 0)
    assert style_features("") == dict.fromkeys(STYLE, 0)


def test_style_counted_by_hand():
    features = style_features("The cat sat on the mat.\nWe didn't see Anna's cat, however!")
    expected = {
        "words": 12,
        "sentences": 2,
        "paragraphs": 2,
        "words_per_sentence": 6,
        "sentence_length_sd": 0,
        "syllables_per_word": 16 / 12,
        "flesch_reading_ease": 206.835 - 1.015 * 6 - 84.6 * 16 / 12,
        "flesch_kincaid_grade": 0.39 * 6 + 11.8 * 16 / 12 - 15.59,
        "word_entropy": 4 / 12 * math.log(6) + 8 / 12 * math.log(12),
        "type_token_ratio": 10 / 12,
        "hapax_share": 8 / 10,
        "yule_k": 1e4 * (16 - 12) / 144,
        "article_rate": 2 / 12,
        "pronoun_rate": 1 / 12,
        "auxiliary_rate": 1 / 12,
        "negation_rate": 1 / 12,
        "contraction_rate": 1 / 12,
        "preposition_rate": 1 / 12,
        "connective_rate": 1 / 12,
        "function_word_rate": 6 / 12,
        "punctuation_rate": 5 / 12,
        "comma_rate": 1 / 12,
        "capitalised_rate": 3 / 12,
    }
    assert {name: features[name] for name in expected} == pytest.approx(expected)


@given(st.integers(1, 150), st.integers(1, 60))
def test_the_moving_ratio_is_the_mean_over_all_windows(length, vocabulary):
    rng = random.Random(length)
    words = [f"w{rng.randrange(vocabulary)}" for _ in range(length)]
    width = min(50, length)
    expected = np.mean([len(set(words[i : i + width])) / width for i in range(length - width + 1)])
    assert style_features(" ".join(words))["moving_type_token_ratio"] == pytest.approx(expected)


@given(st.text() | st.text(" \n.'-,an't1İ"))
def test_style_always_has_the_same_finite_figures(text):
    features = style_features(normalise(text).text)
    assert list(features) == list(STYLE)
    assert all(map(math.isfinite, features.values()))


def test_syllables():
    counts = {"the": 1, "makes": 1, "walked": 1, "table": 2, "boxes": 2, "wanted": 2, "lately": 2, "going": 2}
    counts |= {"media": 3, "nation": 2, "well-made": 2, "readability": 5, "1984": 1}
    assert {word: syllables(word) for word in counts} == counts


def test_the_streamed_summary_equals_one_made_from_all_the_data():
    rng = np.random.default_rng(0)
    # Far from zero, where summing squares would lose the spread.
    data = {"machine": rng.normal(1e8, 2, 3 * SAMPLE_SIZE), "human": rng.normal(1e8 + 1, 1, 50)}
    summary = Summary("label")
    for label, values in data.items():
        for position, value in enumerate(values):
            stats = dict.fromkeys(FIGURES, 0) | {"nodes": value, "words": position}
            summary.add(label, stats, [0, 2, 2] if label == "human" else [1, 2], [])
    report = summary.report()

    for group in report["groups"]:
        assert group["mean"]["nodes"] - 1e8 == pytest.approx(data[group["value"]].mean() - 1e8, abs=1e-4)
        assert group["sd"]["nodes"] == pytest.approx(data[group["value"]].std(ddof=1))
    assert report["groups"][0]["degree_counts"] == [50, 0, 100]
    (comparison,) = report["comparisons"]
    t = ttest_ind(data["human"], data["machine"]).statistic
    assert comparison["cohens_d"]["nodes"] == pytest.approx(t * math.sqrt(1 / 50 + 1 / (3 * SAMPLE_SIZE)), rel=1e-4)
    assert comparison["cohens_d"]["edges"] is None
    assert comparison["degree_js_divergence"] == pytest.approx(jensenshannon([1, 0, 2], [0, 1, 1]) ** 2)
    positions = [row[FIGURES.index("words")] for row in summary.groups()["machine"].sample]
    assert len(positions) == SAMPLE_SIZE
    assert np.mean(positions) == pytest.approx(1.5 * SAMPLE_SIZE, rel=0.05)


def test_a_field_with_a_value_for_every_record_is_refused():
    summary = Summary("id")
    with pytest.raises(UsageError, match="--by id has over"):
        for value in range(MAX_GROUPS + 1):
            summary.add(str(value), dict.fromkeys(FIGURES, 0), [], [])


def test_principal_components_ignore_units_and_constants():
    x, y = np.random.default_rng(0).normal(size=(2, 400))
    points, explained = principal_components(np.column_stack([x, x / 1000, 1000 * y, np.ones(400)]))
    assert explained == pytest.approx([2 / 3, 1 / 3], abs=0.02)
    assert abs(np.corrcoef(points[:, 0], x)[0, 1]) > 0.99
