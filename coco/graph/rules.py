"""Names found by their capitals, with no model.

A sentence's capitalised words are gathered into runs. A run then loses a capital that only opens a clause, and is
divided at titles and nationalities: "Then French President Hollande" names "French" and "Hollande".
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from . import lexicon
from .document import Span
from .tokens import Token, Tokenizer

_ORDINARY_ENDING = re.compile(r"(?:ing|ly|ed|[ts]ion|ment|ness|ity|ive|ous|ful|able|ical|[ae]nce|ism|[^aiuos]s)$")
_NAME_WITH_SMALL_START = re.compile(r"(?:[ie]|al-|el-|d')[A-Z][a-z]")
_PREPOSITIONS = frozenset({"of", "for", "on"})
_LINKING_WORDS = lexicon.PARTICLES | _PREPOSITIONS | {"the", "and"}
_OFFICE_WORDS = lexicon.TITLES | lexicon.TITLE_PARTS
_NAME_BEGINNINGS = frozenset({"al", "el", "bin", "van", "von", "der", "-"})
_SYLLABLE = re.compile(r"(?!(?:area|born|bred|era|free|led|like|made|only|run|type|wide)$)[a-z]{2,4}")
_LETTER = re.compile(r"[^\W\d_]")
_CLAUSE_OPENINGS = ('"', " '", ": ", "-- ", "— ", "| ", ")", ".", "! ", "? ", '" ')
_CLOSINGS = ('"', ',"', '."')
_LEAST_HEADING_WORDS = 4
_LONGEST_NAME = 16  # tokens
_LONGEST_WORD = 40


class _Run(NamedTuple):
    tokens: list[Token]
    opens_clause: bool
    in_heading: bool


class RuleRecogniser:
    def __init__(self) -> None:
        self._tokenizer = Tokenizer(wanted=_LINKING_WORDS)

    def names(self, text: str, sentences: list[Span]) -> Iterator[Span]:
        runs = [run for sentence in sentences for run in _runs(self._tokenizer.tokens(text, *sentence), text, sentence)]
        usage = _Usage(text, runs)
        for run in runs:
            for part in usage.parts(run):
                for name in _divide(part):
                    if name := _trim(name):
                        yield name[0].start, name[-1].end


def _key(token: Token) -> str:
    return token.text.lower().rstrip(".")


def _is_capitalised(word: str) -> bool:
    return len(word) <= _LONGEST_WORD and (word[0].isupper() or _NAME_WITH_SMALL_START.match(word) is not None)


def _runs(tokens: list[Token], text: str, sentence: Span) -> Iterator[_Run]:
    in_heading = _is_heading(text[sentence[0] : sentence[1]])
    first_letter = _LETTER.search(text, *sentence)
    end = 0
    for first, token in enumerate(tokens):
        if first < end or not first_letter or not _is_capitalised(token.text):
            continue
        end = first + 1
        is_institution = False
        while (
            end < len(tokens) and end - first < _LONGEST_NAME and (step := _continuation(tokens, end, is_institution))
        ):
            is_institution |= tokens[end].text in _PREPOSITIONS
            end += step
        opens_clause = token.start == first_letter.start() or text.endswith(_CLAUSE_OPENINGS, 0, token.start)
        is_quoted_title = (
            end - first > 1 and text.endswith(' "', 0, token.start) and text.startswith(_CLOSINGS, tokens[end - 1].end)
        )
        yield _Run(_with_small_parts(tokens, first, end), opens_clause and not is_quoted_title, in_heading)


def _with_small_parts(tokens: list[Token], first: int, end: int) -> list[Token]:
    """A run with the lower-case beginning of "al-Assad" or "van der Sloot", or the ending of "Ban Ki-moon"."""
    start = first
    while start > max(0, first - 2) and tokens[start].start - tokens[start - 1].end <= 1:
        if tokens[start - 1].text not in _NAME_BEGINNINGS:
            break
        start -= 1
    if tokens[start].text == "-":
        start = first
    if end - first > 1 and end + 1 < len(tokens):
        last, hyphen, syllable = tokens[end - 1 : end + 2]
        is_attached = hyphen.text == "-" and syllable.start == last.end + 1
        if is_attached and len(last.text) <= 5 and _SYLLABLE.fullmatch(syllable.text):
            end += 2
    return tokens[start:end]


def _continuation(tokens: list[Token], index: int, is_institution: bool) -> int:
    """How many tokens from `index` on carry the name before it up to its next capitalised word; 0 if it ends."""
    last = tokens[index - 1]
    if _key(last) in lexicon.DATES and last.text not in lexicon.ALSO_FIRST_NAMES:
        return 0
    links = []
    edge = last.end
    for token in tokens[index : index + 4]:
        if token.start > edge + 1:
            return 0
        if _is_capitalised(token.text):
            break
        links.append(token.text)
        edge = token.end
    else:
        return 0
    if _key(token) in lexicon.DATES or (token.text == "I" and links):
        return 0
    match links:
        case []:
            joins = token.text != "I"
        case ["-"]:  # Wal-Mart, but not a dash, nor U.S.-Mexico
            joins = token.start == last.end + 1 and last.text not in lexicon.NATIONALITIES and last.text[-1] != "."
        case ["'s" | "'"]:
            joins = _key(last) in lexicon.POSSESSORS or last.text in ("St", "St.")
        case ["and"]:
            joins = is_institution and _key(token) not in lexicon.FUNCTION_WORDS | _OFFICE_WORDS
        case [preposition] | [preposition, "the"] if preposition in _PREPOSITIONS:
            joins = _key(last) in lexicon.HEADS or (preposition == "of" and last.text == "Secretary")
        case _:
            joins = links[0] in lexicon.PARTICLES and all(link in lexicon.PARTICLES or link == "-" for link in links)
    return len(links) + 1 if joins else 0


def _is_heading(sentence: str) -> bool:
    """Whether it is in title case or capitals throughout, so that a capital says nothing."""
    words = sentence.split(" ")
    if len(words) < _LEAST_HEADING_WORDS or any(word.islower() and word not in lexicon.SMALL_WORDS for word in words):
        return False
    return sentence.isupper() or sentence.count(",") * 4 < len(words)  # or it is a list of names


class _Usage:
    """How a text writes its words where the writer had a choice."""

    def __init__(self, text: str, runs: list[_Run]) -> None:
        self._words = set(text.replace(",", " ").replace(".", " ").split())
        self._in_names = {
            token.text.lower() for run in runs if not run.in_heading for token in run.tokens[run.opens_clause :]
        }
        self._names = {run.tokens[0].text for run in runs if not (run.in_heading or run.opens_clause)}

    def parts(self, run: _Run) -> Iterator[list[Token]]:
        """The stretches of a run that are left when ordinary words are taken out."""
        if not run.in_heading:
            yield run.tokens[1:] if run.opens_clause and self._opens_with_ordinary_word(run.tokens) else run.tokens
            return
        part: list[Token] = []
        for token in run.tokens:
            if _key(token) in self._in_names and (part or _key(token) not in lexicon.FUNCTION_WORDS):
                part.append(token)
            else:
                yield part
                part = []
        yield part

    def _opens_with_ordinary_word(self, tokens: list[Token]) -> bool:
        word = tokens[0].text
        lower = word.lower()
        if len(word) > 1 and not word.istitle():
            return False
        if lower in lexicon.FUNCTION_WORDS or (len(tokens) == 1 and lower in lexicon.OPENERS):
            return True
        if word in self._names or word.removesuffix("s") in lexicon.NATIONALITIES or word in lexicon.NATIONALITIES:
            return False
        if len(tokens) == 1:
            return lower not in self._in_names and (lower in self._words or bool(_ORDINARY_ENDING.search(lower)))
        if lower in lexicon.NAME_OPENERS or tokens[1].text in _PREPOSITIONS:
            return False
        is_participle = len(lower) > 5 and lower.endswith(("ing", "ed"))
        return lower in lexicon.OPENERS or is_participle or (tokens[1].text in self._names and lower in self._words)


def _divide(tokens: list[Token]) -> Iterator[list[Token]]:
    """Take out titles, and part a nationality from the name after it."""
    start = index = 0
    while index < len(tokens):
        key = _key(tokens[index])
        if key not in lexicon.TITLES or _belongs_to_name(tokens, index, start):
            index += 1
            continue
        end = index
        while end > start and _key(tokens[end - 1]) in _OFFICE_WORDS:
            end -= 1
        yield from _part_nationality(tokens[start:end])
        index += 1
        if index < len(tokens) and tokens[index].text == "of":  # Secretary of State
            index += 2
        while index < len(tokens) and (_key(tokens[index]) in _OFFICE_WORDS or tokens[index].text == "-"):
            index += 1
        start = index
    yield from _part_nationality(tokens[start:])


def _belongs_to_name(tokens: list[Token], index: int, start: int) -> bool:
    """Whether a title is none here, as in "Martin Luther King", "Premier League" and "Sheriff's Department"."""
    following = _key(tokens[index + 1]) if index + 1 < len(tokens) else ""
    if following in lexicon.HEADS or following == "'s":
        return True
    return following in ("", "jr") and index > start and _key(tokens[index]) in lexicon.ALSO_SURNAMES


def _part_nationality(tokens: list[Token]) -> Iterator[list[Token]]:
    """There are two names in "Australian Casey Stoner" and "U.S. Senate", and one in "French Communist Party"."""
    if len(tokens) > 1:
        describes_person = len(tokens) > 2 and _key(tokens[-1]) not in lexicon.HEADS
        if tokens[0].text == "U.S." or (tokens[0].text in lexicon.NATIONALITIES and describes_person):
            yield tokens[:1]
            tokens = tokens[1:]
    yield tokens


def _trim(tokens: list[Token]) -> list[Token]:
    first, end = 0, len(tokens)
    while first < end and not (_is_capitalised(tokens[first].text) or tokens[first].text in lexicon.PARTICLES - {"&"}):
        first += 1
    while end > first and (tokens[end - 1].text in _LINKING_WORDS or not tokens[end - 1].text[0].isalpha()):
        end -= 1
    name = tokens[first:end]
    return name if any(map(_can_name, name)) else []


def _can_name(token: Token) -> bool:
    key = _key(token)
    if len(key) < 2 or key in lexicon.NOT_NAMES or not _is_capitalised(token.text):
        return False
    return key not in lexicon.FUNCTION_WORDS or token.text in ("US", "WHO")
