import pytest
from hypothesis import given
from hypothesis import strategies as st

from coco.text.normalise import normalise
from coco.text.sentences import split_sentences


def sentences_of(text):
    text = normalise(text).text
    return [text[start:end] for start, end in split_sentences(text)]


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Smith met Mrs. J. K. Lee at 5 p.m. on Monday.", "They talked."],
        ["She left the U.S.", "The U.S. Senate did not mind."],
        ['"Why?" she asked.', '"Because."', "He shrugged (twice).", "Really?!", "Yes."],
        ["It cost $3.50, e.g. Tea at No. 10, as Fig. 2 shows.", "I said no.", "Then it rose in 2020.", "Odd."],
        ["Well... maybe not.", "Wait . . . no.", "Fine."],
        ["Do this: 1. Wash it.", "2. Dry it.", "II. Rest."],
        ["It is old.[3]", "It is big."],
        ["all lower case here.", "does it split?", "it does."],
    ],
)
def test_boundaries(sentences):
    assert sentences_of(" ".join(sentences)) == sentences


def test_a_blank_line_ends_a_sentence_and_a_line_break_does_not():
    assert sentences_of("# A heading\n\nThe text\nGoes on") == ["A heading", "The text Goes on"]


def test_chinese_needs_no_spaces():
    assert sentences_of("今天下雨。我们在家。") == ["今天下雨。", "我们在家。"]


def test_a_sentence_is_cut_at_200_words():
    assert [len(sentence.split()) for sentence in sentences_of("a " * 401)] == [200, 200, 1]


@given(st.lists(st.sampled_from([*'aB1 .!?"\n)。', "Dr.", "\n\n", "x " * 150]), max_size=30).map("".join))
def test_sentences_cover_everything_but_the_gaps(text):
    sentences = sentences_of(text)
    assert all(sentence and sentence == sentence.strip() and "\n" not in sentence for sentence in sentences)
    assert "".join("".join(sentences).split()) == "".join(normalise(text).text.split())
