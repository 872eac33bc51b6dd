"""Mentions, edges, the three recognisers and stored graphs."""

import copy
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coco.errors import RecordError, UsageError
from coco.graph.document import Mention, entity_of, place_mentions
from coco.graph.edges import edges
from coco.graph.parser import GraphSettings, Parser, read_graph
from coco.text.normalise import normalise

STORY = "Alice met **Bob** in Zu\u0308rich on Monday. Later Bob's sister rang Alice."


@pytest.fixture(scope="module")
def parser():
    return Parser()


def graph_of(parser, text, **options):
    return parser.graph(parser.documents([normalise(text)])[0], **options)


def names_in(parser, text):
    return [node["text"] for node in graph_of(parser, text)["nodes"]]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("The cat sat. Suddenly it left. Researchers were puzzled. I think I'm done.", []),
        ("Rain fell all day, and the rain was cold.", []),
        ("Yesterday Dr. Smith flew to the U.S. on Friday, 3 March.", ["Smith", "U.S."]),
        ("When Ortega spoke, we listened. Ortega's voice carried.", ["Ortega", "Ortega"]),
        ("Banks resigned. We all liked Banks.", ["Banks", "Banks"]),
        ('He said, "Nobody reads The Hobbit in New York."', ["The Hobbit", "New York"]),
        ("# Why Cities Are Failing In Peru\n\nWe asked people in Peru.", ["Peru", "Peru"]),
        (
            "Émile Zola visited São Paulo with Ludwig van Beethoven.",
            ["Émile Zola", "São Paulo", "Ludwig van Beethoven"],
        ),
        ("The Bank of England hired Jones of Cardiff.", ["Bank of England", "Jones", "Cardiff"]),
        ("French Prime Minister Anne Roux quoted Martin Luther King.", ["French", "Anne Roux", "Martin Luther King"]),
        (
            "Secretary of State Ann Cole met Omar al-Rashid and Lee Ki-moon.",
            ["Ann Cole", "Omar al-Rashid", "Lee Ki-moon"],
        ),
        ("A London-based firm sold Rolls-Royce an iPhone - NASA did not.", ["London", "Rolls-Royce", "iPhone", "NASA"]),
        ("- [Ada Byron](http://a.org) wrote to <b>Charles\nBabbage</b>", ["Ada Byron", "Charles\nBabbage"]),
        ("it was lower-cased by alice in paris.", []),
    ],
)
def test_rules(parser, text, names):
    assert names_in(parser, text) == names


def test_the_graph_has_offsets_into_the_text_as_it_came(parser):
    graph = graph_of(parser, STORY)
    assert graph["sentences"] == [[0, 39], [40, 70]]
    assert [tuple(node.values()) for node in graph["nodes"]] == [
        ("Alice", 0, 5, 0, "alice"),
        ("Bob", 12, 15, 0, "bob"),
        ("Zu\u0308rich", 21, 28, 0, "zürich"),
        ("Bob", 46, 49, 1, "bob"),
        ("Alice", 64, 69, 1, "alice"),
    ]
    assert sorted(graph["edges"]) == [
        [0, 1, "inner"],
        [0, 2, "inner"],
        [0, 4, "inter"],
        [1, 2, "inner"],
        [1, 3, "inter"],
        [3, 4, "inner"],
    ]


@given(st.lists(st.sampled_from([*"Aa .,-'\"*\n(&ﬁ", "Ann", " of ", "Bank", "al-", "Dr.", "'s", "<p>"])).map("".join))
def test_any_text_gives_ordered_nodes_inside_their_sentences(parser, text):
    graph = graph_of(parser, text)
    taken = 0
    for node in graph["nodes"]:
        first, last = graph["sentences"][node["sentence"]]
        assert max(first, taken) <= node["start"] < node["end"] <= last <= len(text)
        taken = node["end"]


def test_one_entity_whatever_its_case_article_or_possessive():
    assert {entity_of(name) for name in ("the Beatles", "The BEATLES'", "Beatles's", "beatles")} == {"beatles"}


def test_a_recognisers_spans_are_fitted_to_the_sentences():
    mentions = place_mentions("Ann Lee. Bo went.", [(0, 8), (9, 17)], [(8, 11), (4, 11), (0, 3), (5, 7)])
    assert mentions == [Mention(0, 3, 0, "ann"), Mention(4, 8, 0, "lee."), Mention(9, 11, 1, "bo")]


@given(st.lists(st.tuples(st.booleans(), st.sampled_from("aaabc")), max_size=90), st.sampled_from(["all", "chain"]))
def test_edges_follow_their_definition(steps, inner):
    mentions = [Mention(0, 1, sum(new for new, _ in steps[: i + 1]), entity) for i, (_, entity) in enumerate(steps)]
    expected = []
    for (i, first), (j, second) in combinations(enumerate(mentions), 2):
        if first.sentence == second.sentence:
            if first.entity != second.entity and (inner == "all" or j == i + 1):
                expected.append((i, j, "inner"))
        elif first.entity == second.entity and sum(m.entity == first.entity for m in mentions[i:j]) <= 30:
            expected.append((i, j, "inter"))
    assert sorted(edges(mentions, inner)) == expected


def test_inter_looks_back_over_30_mentions(parser):
    graph = graph_of(parser, "We saw Alice. " * 100)
    assert len(graph["edges"]) == sum(min(earlier, 30) for earlier in range(100))


def test_the_edge_limit_is_exact(parser):
    assert len(graph_of(parser, STORY, max_edges=6)["edges"]) == 6
    with pytest.raises(RecordError, match=r"over 5 edges.*--max-edges"):
        graph_of(parser, STORY, max_edges=5)


def test_a_stored_graph_saves_loading_the_recogniser(parser):
    fresh = Parser(GraphSettings(inner="chain"))
    assert fresh.documents([normalise(STORY)], [graph_of(parser, STORY)]) == parser.documents([normalise(STORY)])
    assert "recogniser" not in vars(fresh)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda graph: graph["nodes"].pop(),
        lambda graph: graph["nodes"][0].update(end=3),
        lambda graph: graph["nodes"][0].update(start="0"),
        lambda graph: graph["nodes"][0].update(start=-(10**30), end=10**30),
        lambda graph: graph.update(nodes=None),
        lambda graph: graph.update(nodes=[[]]),
        lambda graph: graph.update(inner=["all"]),
        lambda graph: graph.update(ner="en_core_web_sm"),
        lambda graph: graph.pop("digest"),
    ],
)
def test_a_spoilt_graph_is_built_afresh(parser, spoil):
    text, graph = normalise(STORY), graph_of(parser, STORY)
    spoilt = copy.deepcopy(graph)
    spoil(spoilt)
    assert read_graph(text, graph) is not None
    assert read_graph(text, spoilt) is None
    assert parser.documents([text], [spoilt]) == parser.documents([text])


def test_another_texts_graph_is_not_used(parser):
    other = normalise(STORY.replace("sister", "Sister"))
    assert [read_graph(other, stored) for stored in (graph_of(parser, STORY), "graph", 7, None, [])] == [None] * 5


@pytest.fixture(scope="module")
def pipeline_folder(tmp_path_factory):
    import spacy

    pipeline = spacy.blank("en")
    patterns = [{"label": "PERSON", "pattern": "alice"}, {"label": "DATE", "pattern": "Monday"}]
    pipeline.add_pipe("entity_ruler").add_patterns(patterns)
    folder = tmp_path_factory.mktemp("pipeline")
    pipeline.to_disk(folder)
    return folder


def test_a_spacy_pipeline_reads_a_long_text_and_gives_no_dates(pipeline_folder, parser):
    text = "On Monday *alice* met Bob by the old mill. " * 600
    by_spacy = Parser(GraphSettings(ner=str(pipeline_folder)))
    graph = graph_of(by_spacy, text)
    assert [(node["text"], node["sentence"]) for node in graph["nodes"]] == [("alice", n) for n in range(600)]
    (document,) = parser.documents([normalise(text)], [graph])
    assert {mention.entity for mention in document.mentions} == {"bob"}


def test_a_spacy_pipeline_without_entities_is_refused(tmp_path):
    import spacy

    spacy.blank("en").to_disk(tmp_path)
    with pytest.raises(UsageError, match="finds no entities"):
        graph_of(Parser(GraphSettings(ner=str(tmp_path))), STORY)


def test_a_hub_model_reads_past_its_512_tokens():
    text = "Angela Merkel spoke. " + "She ran, " + "(on), " * 180 + "to **Lisbon**."
    assert names_in(Parser(GraphSettings(ner="hf:dslim/bert-base-NER")), text) == ["Angela Merkel", "Lisbon"]


def test_a_hub_model_that_tags_nothing_is_refused():
    with pytest.raises(UsageError, match="not trained to tag entities"):
        graph_of(Parser(GraphSettings(ner="hf:gpt2")), STORY)
