"""What can be told from one English word: its syllables, and the word classes that it counts towards.

The lists are closed classes of English grammar. They stand in for LIWC's proprietary dictionary and are not the same.
"""

import re

_LISTS = {
    "article": "a an the",
    "first_singular": "i me my mine myself",
    "first_plural": "we us our ours ourselves",
    "second_person": "you your yours yourself yourselves",
    "third_singular": "he him his himself she her hers herself",
    "third_plural": "they them their theirs themselves",
    "impersonal_pronoun": """it its itself this that these those who whom whose which what whoever whatever whichever
        anybody anyone anything everybody everyone everything nobody nothing somebody someone something""",
    "auxiliary": "am is are was were be been being have has had having do does did",
    "modal": "can cannot could may might must ought shall should will would",
    "preposition": """about above across after against along amid among around as at before behind below beneath beside
        between beyond by despite down during except for from in inside into near of off on onto out outside over per
        since through throughout to toward towards under unlike until up upon versus via with within without""",
    "conjunction": "although and because but if nor or so than though unless when whenever where whereas whether while",
    "connective": """accordingly additionally consequently finally furthermore hence however instead likewise meanwhile
        moreover nevertheless nonetheless otherwise overall similarly therefore thus ultimately""",
    "adverb": """again almost already also always anyway else even ever here how just maybe now often only perhaps
        quite rather really sometimes soon still then there too very well why yet""",
    "negation": "no not never none nobody nothing nowhere neither nor cannot",
    "quantifier": """all another any both each either enough every few fewer least less many more most much other
        several some such""",
}
_REPORTING = "say says said saying tell tells told ask asks asked add adds added according reported announced".split()  # noqa: SIM905
_PRONOUNS = {"first_singular", "first_plural", "second_person", "third_singular", "third_plural", "impersonal_pronoun"}
_ENDINGS = {
    "ing": ("ing",),
    "ed": ("ed",),
    "ly": ("ly",),
    "nominalisation": ("tion", "tions", "sion", "sions", "ment", "ments", "ness", "ity", "ities"),
}
_CLITICS = {"m": "am", "re": "are", "ve": "have", "ll": "will", "d": "would", "s": "is"}
_BEFORE_NOT = {"can": "can", "won": "will", "shan": "shall", "ain": "is"}
_LONG_WORD = 7

WORD_CLASSES = (
    "function_word",
    "pronoun",
    *_LISTS,
    "reporting",
    "contraction",
    *_ENDINGS,
    "long_word",
    "hyphenated",
    "number",
)

_CLASSES_OF: dict[str, set[str]] = {}
for _name, _words in _LISTS.items():
    for _word in _words.split():
        _CLASSES_OF.setdefault(_word, {"function_word"}).add(_name)


def _expand(word: str) -> list[str]:
    """The words that a contraction stands for. After a word that is not listed, 's is taken for a possessive."""
    head, apostrophe, tail = word.rpartition("'")
    if apostrophe and tail == "t" and head.endswith("n"):
        return [_BEFORE_NOT.get(head, head[:-1]), "not"]
    if word == "let's":
        return ["let", "us"]
    if apostrophe and tail in _CLITICS and (tail != "s" or head in _CLASSES_OF):
        return [head, _CLITICS[tail]]
    return [word]


def word_classes(word: str) -> set[str]:
    """The members of WORD_CLASSES that a lower-case word counts towards."""
    parts = _expand(word)
    classes = {name for part in parts for name in _CLASSES_OF.get(part, ())}
    if not classes:
        classes = {name for name, endings in _ENDINGS.items() if len(word) > 4 and word.endswith(endings)}
    others = {
        "pronoun": bool(classes & _PRONOUNS),
        "auxiliary": "modal" in classes,
        "reporting": word in _REPORTING,
        "contraction": len(parts) > 1,
        "long_word": len(word) >= _LONG_WORD,
        "hyphenated": "-" in word,
        "number": word[0].isdigit(),
    }
    return classes | {name for name, applies in others.items() if applies}


_VOWEL_RUN = re.compile(r"[aeiouyà-æè-ïò-öø-ü]+")
# An e that is not spoken: "make", "makes", "walked", "lately"; but not "table", "boxes", "wanted".
_SILENT_E = re.compile(
    r"(?<=[^aeiouy])(?<![^aeiouylr]l)(?<![bctg]r)(?:e$|(?<![td])ed$|(?<![sxzcg])(?<![cs]h)es$)"
    r"|(?<=[aeiou][^aeiouy])e(?=(?:ly|ful|less|ness|ments?|thing|times?|where)$)|(?<=[gq])ue[sd]?$"
)
# Two vowels that are spoken apart ("media", "going", "player"), and the syllables of "racism" and "didn't".
_EXTRA_SYLLABLE = re.compile(
    r"(?<![cts])ia|[cts]iat|(?<![ctsgxnlh])io|(?<![gq])ua|(?<![pg])eo|iu|[aeiouy]ing|[aeiou]y[aio]|[ao]yer"
    r"|[^aeiou]ie(?:r|rs|st|t|ty)$|sms?$|[sd]n't$|^creat[^u]|[rd]eas?$"
)


def syllables(word: str) -> int:
    """An estimate from the spelling of a lower-case word; at least 1."""
    return sum(
        max(1, len(_VOWEL_RUN.findall(part)) - len(_SILENT_E.findall(part)) + len(_EXTRA_SYLLABLE.findall(part)))
        for part in word.removesuffix("'s").split("-")
    )
