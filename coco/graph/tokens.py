"""spaCy's English tokenizer, run once for each distinct word."""

from typing import Any, NamedTuple, cast

from spacy.lang.en import English
from spacy.util import compile_infix_regex
from spacy.vocab import Vocab

# spaCy tokenises each run of non-spaces by itself, in time that is quadratic in the run's punctuation.
_LONGEST_CHUNK = 80
# Beside spaCy's own: sentences glued together ('AP.The', 'US."He'), and "U.S.-based".
_EXTRA_INFIXES = (r'["()\[\]!?;]', r"(?<=[A-Z]{2})\.(?=[A-Z][a-z]|\")", r"(?<=\.)-")
_MOST_CHUNKS_KEPT = 50_000


class Token(NamedTuple):
    text: str
    start: int
    end: int


class Tokenizer:
    def __init__(self, wanted: frozenset[str]) -> None:
        self._wanted = wanted
        self._forget()

    def _forget(self) -> None:
        # A bare vocabulary computes no attributes for its words. It keeps them all, so it is replaced now and then.
        self._spacy = cast(Any, English(vocab=Vocab()).tokenizer)
        self._spacy.infix_finditer = compile_infix_regex([*English.Defaults.infixes, *_EXTRA_INFIXES]).finditer
        self._pieces: dict[str, tuple[str, ...]] = {}

    def tokens(self, text: str, start: int, end: int) -> list[Token]:
        """The tokens of one sentence, less the lower-case words that are not wanted. Offsets show the gaps."""
        tokens = []
        position = start
        for word in text[start:end].split(" "):
            if word.islower() and word not in self._wanted:
                position += len(word)
            else:
                for piece in self._pieces.get(word) or self._split(word):
                    tokens.append(Token(piece, position, position + len(piece)))
                    position += len(piece)
            position += 1
        return tokens

    def _split(self, word: str) -> tuple[str, ...]:
        if len(word) > _LONGEST_CHUNK:
            chunks = (word[start : start + _LONGEST_CHUNK] for start in range(0, len(word), _LONGEST_CHUNK))
            return tuple(piece for chunk in chunks for piece in self._pieces.get(chunk) or self._split(chunk))
        if len(self._pieces) >= _MOST_CHUNKS_KEPT:
            self._forget()
        pieces = self._pieces[word] = tuple(token.text for token in self._spacy(word))
        return pieces
