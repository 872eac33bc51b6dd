"""One spelling for each character: nothing invisible, plain spaces and quotes, NFKC, and no look-alike letters."""

import re
import unicodedata
from functools import lru_cache

from .lookalikes import fold_lookalikes
from .rewriter import Rewriter

UNUSUAL = re.compile(r"[^ -~\n\r]")
# Hangul fillers count as letters and are drawn as a gap, so they can stand in for spaces.
WIDE_FILLER = re.compile("[\u115f\u3164\uffa0]")
_LINE_END = re.compile(r"\r(?:\r?\n)?")

_SPELLINGS = {
    **dict.fromkeys("‘’‚‛‹›′‵´ʼ", "'"),
    **dict.fromkeys("“”„‟«»″‶", '"'),
    **dict.fromkeys("\v\f\x85\u2028", "\n"),
    "\u2029": "\n\n",
    "\u2800": " ",  # the blank Braille pattern
    "\u2010": "-",  # the hyphen proper, which is what NFKC makes of a non-breaking one
    # NFKC would turn lunate sigmas into ordinary ones and lose their shape, so they become the Cyrillic look-alike.
    "\u03f2": "\u0441",
    "\u03f9": "\u0421",
}
# Unicode's default-ignorable code points that are not in a control or format category: fillers and selectors.
_IGNORABLE = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2065\u3164\ufe00-\ufe0f\uffa0\ufff0-\ufff8\U000e0000-\U000e0fff]"
)


@lru_cache(maxsize=1 << 14)
def plain(character: str) -> str:
    """What stands for one character: nothing if it is invisible."""
    if character in _SPELLINGS:
        return _SPELLINGS[character]
    category = unicodedata.category(character)
    if category == "Zs" or character == "\t":
        return " "
    if category in ("Cc", "Cf") or _IGNORABLE.match(character):
        return ""
    if category == "Cs":
        return "\ufffd"  # tokenizers cannot take half of a surrogate pair
    return "".join(_SPELLINGS.get(part, part) for part in unicodedata.normalize("NFKC", character))


def simplify_characters(rewriter: Rewriter) -> None:
    if UNUSUAL.search(rewriter.text):
        rewriter.sub(UNUSUAL, lambda match: plain(match[0]))
    if rewriter.has("\r"):
        rewriter.sub(_LINE_END, "\n")
    if not rewriter.text.isascii():
        _compose(rewriter)
        fold_lookalikes(rewriter)


def _compose(rewriter: Rewriter) -> None:
    """Join letters with their accents, a letter at a time so that offsets stay exact."""
    if marks := "".join(sorted(filter(_combines, set(UNUSUAL.findall(rewriter.text))))):
        # Ordering a run of marks takes quadratic time; 30 is the limit of Unicode's stream-safe format.
        accented_letter = re.compile(f"(?s).[{marks}]{{1,30}}")
        rewriter.sub(accented_letter, lambda match: unicodedata.normalize("NFC", match[0]))


def _combines(character: str) -> bool:
    return unicodedata.category(character)[0] == "M" or "\u1161" <= character <= "\u11ff"  # or a Hangul vowel or final
