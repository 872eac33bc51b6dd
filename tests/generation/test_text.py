"""Prompts, and what is made of a reply. No model is needed for either."""

import pytest

from coco.errors import RecordError, UsageError
from coco.generation.backend import Reply
from coco.generation.likeness import cut_to_length, in_style_of, with_dashes_of
from coco.generation.prompts import Subject, Template, choose_kind, writing_prompt
from coco.generation.writing import Commission, Paraphrase, Unusable
from coco.stream.fields import Fields

SOURCE = "Leeds will get its bridge at last. The council voted on Monday."
BODY = "A crossing is coming to the river. Work starts in the spring."


def finished(reply, *, cut_off=False, from_chat=True, source=SOURCE, **details):
    return Commission("", 12, "", source, "Bridge Opens", **details).finish(Reply(reply, cut_off), from_chat)


def subject_of(record):
    return Subject.of(record, Fields(), None, None)


@pytest.mark.parametrize(
    "reply",
    [
        f"Sure! Here's the article you asked for:\n\n{BODY}",
        f"Certainly, I'd be happy to help.\n{BODY}",
        f"Here is a 15-word article on the subject.\n\n---\n\n{BODY}\n\n---\n\nLet me know if you want changes!",
        f"Here’s the rewritten text: {BODY}",
        f"<think>They want a text. I can't write much.</think>\n\nOkay.\n\n{BODY}",
        f"The user wants an article.\n</think>\n{BODY}",
        f"Bridge opens.\n\n{BODY}",
        f"# A Made-Up Headline?\n\n*By Jo Bloggs*\n\n{BODY}\n\n(Word count: 12)",
        f"**Title: Bridge Opens**\r\n\r\n{BODY}",
        f"Bridge Opens: {BODY}",
        f"```text\n{BODY}\n```",
        f"{BODY} And then the",
        f'"{BODY}"',
        f"Title: Bridge Opens\n\nBody:\n\n{BODY}",
        "A **crossing** is coming to the river.\n\n- Work starts in the spring.",
    ],
)
def test_only_the_text_is_kept(reply):
    assert finished(reply) == BODY


@pytest.mark.parametrize(
    "prose",
    [
        "Sure, the plan has flaws. It is still the best one going.",
        "Here is a story that few know. It begins on a river.",
        "I can't help but notice the river. It is wide and slow.",
        "Bridge opens next week, the mayor said. Work is all but done.",
        "Of course, nobody asked the town. Here is the thing: it cares.",
    ],
)
def test_prose_that_resembles_chat_is_left_alone(prose):
    assert finished(prose) == prose


@pytest.mark.parametrize(
    "reply",
    ["I'm sorry, but I can't assist with that.", "I cannot write that article.", "As an AI model, I won’t provide it."],
)
def test_a_refusal_is_an_error(reply):
    with pytest.raises(RecordError, match="refused"):
        finished(reply)


@pytest.mark.parametrize("reply", ["", "Too short.", f"Title: {BODY}", f"<think>{BODY}", SOURCE, "word " * 40 + "end."])
def test_a_reply_that_will_not_do(reply):
    with pytest.raises(Unusable):
        finished(reply)


@pytest.mark.parametrize(
    ("reply", "from_chat"),
    [
        (" a tunnel instead, and soon, they say.", False),
        ("Leeds will get a tunnel instead, and soon, they say.", True),
        ("...will get a tunnel instead, and soon, they say.", True),
        ("a tunnel instead, and soon, they say.", True),
    ],
)
def test_a_continuation_has_its_opening_once(reply, from_chat):
    text = finished(reply, from_chat=from_chat, opening="Leeds will get")
    assert text == "Leeds will get a tunnel instead, and soon, they say."


def test_a_title_and_margins_stay_where_the_source_has_them():
    assert finished(f"Bridge Opens\n\n{BODY}", source=f"Bridge Opens\n{SOURCE}\n") == f"Bridge Opens\n{BODY}\n"


def test_a_paraphrase_is_not_cut_to_length():
    longer = f"{BODY} It will take a year."
    commission = Paraphrase("", 12, "", SOURCE)
    assert commission.finish(Reply(longer), True) == longer
    assert commission.finish(Reply(f"{longer} Then", cut_off=True), True) == longer


@pytest.mark.parametrize(
    ("words", "whole", "ending"),
    [(1, True, "three."), (4, True, "three."), (6, True, "seven.”"), (50, True, "seven.”"), (2, False, "two")],
)
def test_the_cut_is_at_the_nearest_end_of_a_sentence(words, whole, ending):
    text = "One two three. Dr. Five said “seven.” Eight met Mr. Eleven and"
    assert cut_to_length(text, words, whole) == text[: text.index(ending) + len(ending)]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('A "b". C.', 'It\'s "on". Go now.'),
        ("A “b”.\nC.", "It’s “on”.\nGo now."),
        ("A “b”, it's so.\r\n\r\nC.", "It's “on”.\r\n\r\nGo now."),
        ("A *b*. C.", 'It\'s "on". Go **now**.'),
        ("a b. c.", 'it\'s "on". go now.'),
    ],
)
def test_typography_follows_the_source(source, expected):
    assert in_style_of(source, 'It’s  "on".\n\n\nGo **now**.') == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("No dash.", "A -- b -- c, 1-2, x-ray... --help"),
        ("One - two.", "A - b - c, 1-2, x-ray... --help"),
        ("One—two…", "A—b—c, 1–2, x-ray… --help"),
        ("Café.", "A—b – c, 1–2, x-ray… --help"),
    ],
)
def test_dashes_are_spelt_as_in_the_source(source, expected):
    assert with_dashes_of(source, "A—b – c, 1–2, x-ray… --help") == expected


def test_a_wrapped_source_gives_a_wrapped_text():
    line = "The words of this line run on for fifty-six letters, and"
    source = f"{line}\n{line.lower()}\nthen it ends."
    assert in_style_of(source, BODY) == BODY.replace(" spring", "\nspring")


@pytest.mark.parametrize(
    ("record", "chat", "kind"),
    [
        ({"text": SOURCE, "title": "T"}, False, "continue"),
        ({"text": SOURCE, "title": "T"}, True, "title"),
        ({"text": SOURCE, "title": None}, True, "keywords"),
        ({"title": "T"}, False, "title"),
    ],
)
def test_the_default_prompt_suits_the_model_and_the_record(record, chat, kind):
    assert choose_kind(None, subject_of(record), chat) == kind


def test_a_title_prompt_has_the_details_that_the_record_has():
    prompt = writing_prompt(
        "title", subject_of({"Title": "T", "authors": ["A", "B"], "date": 2021, "source": ""}), True
    )
    assert prompt.startswith("Written by: A, B\nDate: 2021\n\n")
    assert 'about 575 words for the headline "T"' in prompt


def test_a_records_text_is_never_read_as_a_template():
    record = {"text": r"{secret} {{a}} \1 {0.__class__}", "secret": "no", "page": {"tags": ["{text}", 2]}}
    filled = Template('{text}|{ page.tags }|{words}|{{text}}|{"a": 1}').fill(record, subject_of(record), Fields())
    assert filled == record["text"] + '|{text}, 2|4|{text}|{"a": 1}'


def test_a_template_reaches_fields_only():
    record = {"text": SOURCE}
    with pytest.raises(RecordError, match=r"no text\.__class__ field"):
        Template("{text.__class__}").fill(record, subject_of(record), Fields())
    with pytest.raises(UsageError, match="single braces"):
        Template("About {{ title }}")


def test_a_template_saved_on_windows(tmp_path):
    path = tmp_path / "prompt.txt"
    path.write_bytes("\ufeffCafé\r\n{opening}\r\n".encode())
    assert Template.read(path, "utf-8") == Template("Café\n{opening}")
    path.write_bytes("Café {text}".encode("cp1252"))
    with pytest.raises(UsageError, match="--encoding"):
        Template.read(path, "utf-8")


def test_a_book_is_not_imitated_unasked():
    book = {"text": "word " * 5001}
    with pytest.raises(RecordError, match="give --words"):
        subject_of(book)
    assert Subject.of(book, Fields(), None, 300).words == 300
