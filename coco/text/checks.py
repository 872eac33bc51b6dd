"""What makes a text unfit for a detector of English prose.

Language and prose are judged on the normalised text alone, so nothing that normalising removes can change them.
"""

import re
from itertools import filterfalse

from .english import count_common
from .normalise import Normalised

# With any model it withholds the verdict, or setting aside would be a way to hide.
MOSTLY_SET_ASIDE = "mostly-set-aside"

_PLAINLY_ENGLISH = 0.15  # the common words' share of all
_CHANCE_WORDS = 2  # "we" and "was" are Dutch too
_NO_TRACE_OF_ENGLISH = 0.02
_LANGUAGE_SAMPLE = 200  # characters from each of a long text's start, middle and end
_LEAST_TOKENS = 8  # fewer say too little
_LEAST_TOKENS_TO_SHOW_A_TRACE = 40

# A word with the punctuation that prose puts around it and inside it; or one in another script; or a dash.
_PROSE_WORD = re.compile(
    r"""["'(\[]*+(?:[a-zA-Z]++(?:(?:['&/-]|--|\.{3,}+|[.,!?]"?(?=[A-Z]))[a-zA-Z]++)*+-{0,2})?[.,:!?"')\]]*+;?"""
    r"""|(?=[ -~]*+[^ -~])[^{}=<>|\\_]++|[&-]{1,2}"""
)
_AMOUNT = re.compile(r"""["'(\[]*+\$?\d{1,4}(?:,\d{3})*+(?:[.:/-]\d{1,4})?(?:%|-?[a-zA-Z-]++)?[.,;:!?"')\]]*+""")
# Calls, subscripts, snake_case, braces and operators. "Author(s)" and addresses are not among them.
_CODE = re.compile(r"(?!.*?(?://|@|\(e?s\))).*?(?:[a-zA-Z]{2}(?:\(|\[\D|[_.][a-z]{4})|[{}]|[=!+]=|->|::)")
_TIMESTAMP = re.compile(r"\d\d:\d\d:\d\d")

_LETTER_OR_DIGIT = re.compile(r"[^\W_]")
# Thai, Lao, Burmese, Khmer, kana and Han are written without spaces.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]+")
_CHARACTERS_PER_UNSPACED_WORD = 2


def count_words(text: str) -> int:
    """Runs of non-spaces that hold a letter or digit. In scripts without spaces, two characters count as a word."""
    unspaced = 0
    if not text.isascii():
        unspaced = sum(-(-len(run) // _CHARACTERS_PER_UNSPACED_WORD) for run in _UNSPACED.findall(text))
        text = _UNSPACED.sub(" ", text) if unspaced else text
    tokens = text.split()
    marks = sum(1 for token in filterfalse(str.isalnum, tokens) if not _LETTER_OR_DIGIT.search(token))
    return len(tokens) - marks + unspaced


def text_warnings(normalised: Normalised) -> list[str]:
    """All warnings that follow from the text alone, other than `short`. What is not prose is given no language."""
    text = normalised.text
    tokens = text.split()
    english_share = count_common(text) / max(1, len(tokens))
    warnings = []
    if _is_not_prose(tokens, english_share):
        warnings.append("not-prose")
    elif _is_not_english(text, len(tokens), english_share):
        warnings.append("not-english")
    if normalised.obfuscated:
        warnings.append("obfuscated")
    if normalised.mostly_skipped:
        warnings.append(MOSTLY_SET_ASIDE)
    if normalised.has_hidden_text:
        warnings.append("hidden-text")
    return warnings


def _is_not_prose(tokens: list[str], english_share: float) -> bool:
    """Code, logs and tables are full of tokens that are neither words nor amounts; number lists lack words."""
    not_words = list(filterfalse(_PROSE_WORD.fullmatch, filterfalse(str.isalpha, tokens)))
    symbols = list(filterfalse(_AMOUNT.fullmatch, not_words))
    if len(tokens) < _LEAST_TOKENS:  # a line of minified JSON, but not "Love it :)"
        return sum(map(len, symbols)) > max(40, 0.8 * sum(map(len, tokens)))
    # The more English grammar there is between them, the more formulas and addresses prose may hold.
    return (
        len(symbols) / len(tokens) > 0.07 + english_share
        or len(not_words) / len(tokens) > 0.25 + 2 * english_share
        or sum(map(bool, map(_CODE.match, symbols))) > max(3, len(tokens) * (0.02 + english_share / 4))
        or sum(map(bool, map(_TIMESTAMP.search, symbols))) > max(2, 0.04 * len(tokens))
        or symbols.count("|") > max(5, 0.07 * len(tokens))
    )


def _is_not_english(text: str, tokens: int, english_share: float) -> bool:
    # A text without spaces has few tokens, so its English ones prove nothing.
    if english_share >= _PLAINLY_ENGLISH + _CHANCE_WORDS / max(1, tokens) and len(text) < 10 * tokens:
        return False
    if english_share < _NO_TRACE_OF_ENGLISH and tokens >= _LEAST_TOKENS_TO_SHOW_A_TRACE:
        return True
    # CLD3 is as slow as all of `fast`, so it sees only what is left. It misjudges a few words in Latin letters.
    if tokens < _LEAST_TOKENS and 2 * sum(map(str.isascii, text)) >= len(text):
        return False
    import gcld3

    room = len(text) - _LANGUAGE_SAMPLE
    starts = (0, room // 2, room)
    samples = [text[start : start + _LANGUAGE_SAMPLE] for start in starts] if room > 2 * _LANGUAGE_SAMPLE else [text]
    identifier = gcld3.NNetLanguageIdentifier(min_num_bytes=0, max_num_bytes=1000)
    # It would stop at one of Unicode's noncharacters.
    found = [identifier.FindLanguage("".join(filter(str.isprintable, each.replace("\n", " ")))) for each in samples]
    foreign = [each.language != "en" and (each.is_reliable or english_share < _NO_TRACE_OF_ENGLISH) for each in found]
    return 2 * sum(foreign) > len(foreign)
