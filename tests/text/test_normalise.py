"""Normalising: what it removes, what it leaves, and the way back to offsets."""

import html
import re
import subprocess
import sys
import textwrap
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from coco.text.normalise import normalise

CYRILLIC_AND_GREEK = str.maketrans("aeopciABEKMHOPCTXIN", "аеорсіАВЕКМНОРСТХІΝ")

PROSE = (
    'Zoë Marchetti runs a café in Exeter. "I keep a well-known recipe," she said, "and it isn\'t for sale." '
    "A cap on prices - the council's idea - would cost her 2 * 3 pounds a day, since a < b & c>d.\n\n"
    "The naïve plan was dropped... Nobody at TOPEX or in snake_case Ohio objected (so far)."
)


def each_paragraph(change):
    return lambda text: "\n\n".join(map(change, text.split("\n\n")))


def each_third_word(template):
    return lambda text: re.sub(r"(?<= )[a-z]{3}(?= )", lambda word: template.format(word[0]), text)


# In the order in which a text could meet them: markup, then layout, then characters.
DISGUISES = {
    "bold": each_third_word("**{}**"),
    "underscores": lambda text: text.replace("council's idea", "_council's idea_"),
    "code": lambda text: text.replace("snake_case", "`snake_case`"),
    "link": lambda text: text.replace("Exeter", "[Exeter](https://example.org/a_(b))"),
    "bullets": each_paragraph("- {}".format),
    "heading": "## {}".format,
    "wrapped": each_paragraph(lambda paragraph: textwrap.fill(paragraph, 31, break_long_words=False)),
    "quoted": lambda text: "\n".join(f"> {line}" for line in text.split("\n")),
    "curly": lambda text: re.sub(r'"(?=\w)', "“", text).replace('"', "”").replace("'", "’").replace("...", "…"),
    "html": each_paragraph(lambda paragraph: f"<p class='a'>{html.escape(paragraph)}</p>".replace("\n", "<br>\n")),
    "spaces": lambda text: "\ufeff \t" + text.replace("e ", "e\xa0").replace(" t", " \u2003 t") + "\n\n",
    "fillers": lambda text: text.replace("d ", "d\u3164"),
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "decomposed": lambda text: unicodedata.normalize("NFD", text),
    "look-alikes": lambda text: text.translate(CYRILLIC_AND_GREEK),
    "zero-width": "\u200b".join,
}


def disguised(text, names):
    for name, disguise in DISGUISES.items():
        if name in names:
            text = disguise(text)
    return text


@pytest.mark.parametrize("name", DISGUISES)
def test_a_disguise_changes_nothing(name):
    text = DISGUISES[name](PROSE)
    assert text != PROSE
    assert normalise(text).text == PROSE.replace("\n\n", "\n")


@given(st.sets(st.sampled_from(list(DISGUISES)), min_size=2))
def test_combined_disguises_change_nothing_and_each_word_leads_back_to_itself(names):
    normalised = normalise(disguised(PROSE, names), whole=True)
    assert normalised.text == PROSE.replace("\n\n", "\n")
    for word in re.finditer(r"[A-Z]\w+|café|naïve", normalised.text):
        start, end = normalised.to_original(*word.span())
        assert normalise(f"{normalised.original[start:end]} word").text == f"{word[0]} word"
        assert normalised.from_original(start, end) == word.span()


ESSAY = "The council said that it was a well-known problem. I think the organisers have an example of their own."


@pytest.mark.parametrize(
    "text",
    [
        ESSAY.upper(),
        ESSAY.translate(str.maketrans("aeiou", "ạẹịọụ")),
        ESSAY.translate(str.maketrans("elo", "éłø")),
        "".join(f"{letter}\u0332" if letter.isalpha() else letter for letter in ESSAY),
        ESSAY.upper().translate(str.maketrans("AE", "ÄÊ")),
        ESSAY.replace(" ", "\u3164"),
        ESSAY.replace("prob", "prob-\r\n").replace("well-", "well-\n").replace("organi", "organi-\n"),
        ESSAY.replace("exam", "exam- ").replace("coun", "coun\xad\n"),
    ],
)
def test_version_2_undoes_what_version_1_leaves(text):
    normalised = normalise(text)
    assert normalised.text == ESSAY != normalise(text, 1).text
    start, end = normalised.to_original(ESSAY.index("example"), ESSAY.index(" of"))
    assert normalise(f"{text[:start]}X{text[end:]}").text.lower() == ESSAY.replace("example", "x").lower()


@pytest.mark.parametrize(
    "text",
    [
        "Zoë, José, Renée and Søren went to the café with their résumé.",
        "Le thé est très bon à côté de la fenêtre, où il a été déposé.",
        "It was sent to NATO, UNESCO, UNICEF, OECD, OPEC, ASEAN, NAFTA, FIFA, IOC today.",
        "She wrote DO NOT OPEN THE DOOR on it.",
    ],
)
def test_real_accents_and_capitals_stay(text):
    assert (normalise(text).text, normalise(text).obfuscated) == (text, False)


def test_no_width_of_wrapping_shows():
    for width in range(12, 100):
        wrapped = each_paragraph(lambda text, width=width: textwrap.fill(text, width, break_long_words=False))(PROSE)
        assert normalise(wrapped).text == normalise(PROSE).text, width


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ""),
        (" \n\u200b\n", ""),
        ("one\ntwo\n \n\n\nthree\rfour\u2029five\u2028six", "one two\nthree four\nfive six"),
        ("ﬁne ＷＩＤＥ 𝐛𝐨𝐥𝐝 x² soft\xadly\x00", "fine WIDE bold x2 softly"),
        ("en–dash, em—dash, non\u2011breaking", "en–dash, em—dash, non-breaking"),
        ("``Yes,'' she said, don`t", '"Yes," she said, don\'t'),
        ("Title\n=====\nText\n\n---\n\n* * *\n\nMore", "Title Text\nMore"),
        ("Buy these\n- milk\n- eggs\n  + brown\n- [x] tea", "Buy these milk eggs brown tea"),
        ("Steps: • wash • dry", "Steps: wash dry"),
        ("1. First\n2. Second", "1. First 2. Second"),
        ("Before\n# A heading\nafter", "Before A heading after"),
        ("```python\nprint(1)\n```\n~~gone~~ \\*kept\\*", "print(1) gone kept"),
        ('![a cat](cat.png "Tom") and [[1]](#note) <https://example.org>', "a cat and [1] https://example.org"),
        ("<!DOCTYPE html><style>p {}</style><!-- note --><h1>A</h1><ul><li>b<li>c</ul>", "A\nb\nc"),
        ("un<I>believ</I>able<br/><br/>end<script>if (a<b) {}</script>", "unbelievable\nend"),
        ("AT&amp;T &amp;gt; caf&eacute;&nbsp;&#8220;x&#x201D; n&#1086;t", 'AT&T > café "x" not'),
        ("а сор saw Іvаn", "a cop saw Ivan"),
        ("α cαt sαt", "a cat sat"),
        ("the change Δр was small", "the change Δp was small"),
        ("half a \ud83d pair", "half a \ufffd pair"),
    ],
)
def test_plain_form(text, expected):
    assert normalise(text, whole=True).text == expected


@pytest.mark.parametrize(
    "text",
    [
        "if a < b and 2 * 3 > 5, or a<b and c>d, then 2*3 and 2**3",
        "C# and #1 and #hashtag cost ~5 - or -5 + 2 -- who knows",
        "List<String>, <Paragraph 2>, snake_case, [sic] (really), R&D, ?a=1&copy=2",
        "pre- and post-war",
        "Мы сели у реки, а он ушёл в сосновый бор с Opera.",
        "Ο δρόμος και το σπίτι είναι από πέτρα.",
        "The old sign over the door of the shop read Хлеб с маслом in red paint.",
        "With α = 0.05 the density ρ and the angle θ agree.",
        "한국어 日本語 हिन्दी",
    ],
)
def test_what_is_not_markup_or_disguise_stays(text):
    assert normalise(text).text == text


def test_russian_inside_much_markup_stays():
    assert normalise('<span class="a-very-long-latin-class-name">а он ушёл</span>').text == "а он ушёл"


def test_offsets_leave_out_the_marks_around_a_span():
    normalised = normalise("# <b>**Zoe\u0308**</b>  &amp; Al\u200bice… ﬁn")
    assert normalised.text == "Zoë & Alice... fin"
    spans = [(0, 3), (4, 5), (6, 11), (12, 13), (16, 18)]
    found = [normalised.original[slice(*normalised.to_original(*span))] for span in spans]
    assert found == ["Zoe\u0308", "&amp;", "Al\u200bice", "…", "ﬁn"]


PIECES = [
    *"abZ9 \n\r\t*_`#>-+[]()<&;\\.'\"•",
    *"\u200b\xad\xa0\u0301\u2029…ﬁ’аοж한\u1161😀",
    *["<p>", "</b>", "<br>", "&amp;", "&#x200b;", "](x)", "```", "\n\n", "- ", "<!--", "-->"],
]
messy_texts = st.lists(st.sampled_from(PIECES), max_size=30).map("".join) | st.text(max_size=30)


@settings(max_examples=400)
@given(messy_texts)
def test_any_text_has_tidy_white_space_and_ordered_offsets(text):
    normalised = normalise(text)
    assert not re.search(r"\s\s|\A\s|\s\Z|[^\S \n]", normalised.text)
    spans = [normalised.to_original(index, index + 1) for index in range(len(normalised.text))]
    assert all(0 <= start < end <= len(text) for start, end in spans)
    assert [start for start, _ in spans] == sorted(start for start, _ in spans)
    assert [end for _, end in spans] == sorted(end for _, end in spans)


@settings(max_examples=400)
@given(messy_texts, messy_texts)
def test_a_word_leads_back_to_its_exact_place_whatever_surrounds_it(before, after):
    normalised = normalise(f"{before} Qu\u200bux {after}", whole=True)
    if "Quux" in normalised.text:  # unless a comment or a tag has swallowed it
        start = normalised.text.index("Quux")
        assert normalised.to_original(start, start + 4) == (len(before) + 1, len(before) + 6)


@pytest.mark.parametrize(
    "text",
    [
        PROSE.translate(CYRILLIC_AND_GREEK),
        "\u200b".join(PROSE),
        "\xad".join(PROSE),
        PROSE.replace(" ", "\u200b "),
        PROSE.replace("recipe", "rеcipe"),
        PROSE.replace("recipe", "rec&#8203;ipe"),
        "ｔｈｉｓ ｔｅｘｔ ｗａｓ ｔｙｐｅｄ ｗｉｄｅ",
    ],
)
def test_a_disguise_is_noticed(text):
    assert normalise(text).obfuscated


@pytest.mark.parametrize(
    "text",
    [
        PROSE,
        "\ufeffHello there.",
        "An ex\xadtra\xador\xaddi\xadnary co\xadin\xadci\xaddence.",
        "Family day 👨\u200d👩\u200d👧 ❤\ufe0f",
        "Both TNFα and IL-1β rose by 5 μm (α = 0.05).",
        "He flew from Diyarbakır to Iğdır.",
        "A stray\u200b space from a web page, at https://example.org/long\u200bpath.",
        "Мы купили iPhone и сели у реки, а он ушёл…",
        "می\u200cخواهم به خانه بروم",
    ],
)
def test_ordinary_text_is_not_called_obfuscated(text):
    assert not normalise(text).obfuscated


def test_normalising_loads_no_heavy_library():
    code = (
        "import sys, coco.text.sentences, coco.text.checks as checks; from coco.text.normalise import normalise;"
        "checks.text_warnings(normalise('bоnjоur à tous')); print({'torch', 'spacy', 'numpy'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "set()\n"
