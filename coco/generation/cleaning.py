"""Taking off a reply what the model said about its text, which leaves the text."""

import re

_REASONING_TAG = r"(?:think|thinking|thought|reasoning)"
_REASONING_START = re.compile(rf"\s*[<\[]{_REASONING_TAG}[>\]]", re.IGNORECASE)
_REASONING_END = re.compile(rf"[<\[]/{_REASONING_TAG}[>\]]", re.IGNORECASE)

_PRODUCT = (
    r"\b(?:article|text|version|story|essay|piece|passage|post|review|report|draft|summary|outline|list|keywords|"
    r"paraphrase|rewrite|continuation|attempt|response)\b"
)
_ASSENT = r"(?:sure(?: thing)?|certainly|of course|absolutely|okay|ok|alright|got it)[!,.]"
_OFFER = r"(?:here(?:['’]s| is| are)|below is|the following is|i(?:['’]d be| am|['’]m) (?:happy|glad) to)"
_TASK = r"\b(?:\d+[- ]words?|requested|asked for|based on|titled|rewritten|paraphrased)\b"
# "Sure, the plan has flaws" and "Here is a story that few know." are prose, and match none of these.
_PREAMBLES = (
    rf"{_ASSENT} {_OFFER}.{{0,300}}(?=\n)",
    rf"{_OFFER}.{{0,80}}?{_PRODUCT}.{{0,300}}:(?=[*_ ]{{0,4}}\n)",
    rf"{_OFFER}(?=.{{0,200}}{_PRODUCT})(?=.{{0,200}}{_TASK}).{{0,300}}(?=\n)",
    rf"(?:{_ASSENT} )?{_OFFER}[^\n.:]{{0,80}}?{_PRODUCT}[^\n.:]{{0,80}}:",
    rf"{_ASSENT}(?= ?\n)",
    r"(?:rewritten |paraphrased )?(?:text|article|paraphrase|version|continuation):",
)
_PREAMBLE = re.compile(rf"[*_]{{0,3}}(?:{'|'.join(_PREAMBLES)})[*_]{{0,3}}", re.IGNORECASE)
_SIGN_OFF = re.compile(
    r"[*_(\[]{0,4}(?:word count\b|(?:about |approx\w*\.? |~)?\d+ words\W{0,4}$|let me know if\b|"
    r"i hope (?:this|that) (?:helps|meets|is what)|(?:would you like|do you want) me to\b|"
    rf"feel free to (?:ask|adjust|modify|let me)|note: .{{0,40}}{_PRODUCT})",
    re.IGNORECASE,
)
_RULE = re.compile(r"[-=*_ ]*|```\w*")
_HEADING = re.compile(
    r"#{1,6} .{0,200}|\*\*[^*]{1,200}\*\*|[*_]{0,3}(?:(?:title|headline)[*_]{0,3}:.{0,200}|body:\W*)", re.IGNORECASE
)
_BYLINE = re.compile(r"[*_]{0,3}(?:By [A-Z\[].{0,100}|(?:Authors?|Source|Date|Published)[*_]{0,3}:.{0,100})")
_SENTENCE_END = re.compile(r"""[.!?…。]["'”’»)\]*_]{0,4}(?:\[\d{1,3}\]){0,4}\Z""")
LONGEST_TITLE_WORDS = 20

_REFUSAL = re.compile(
    r"(?:(?:i'm|i am) (?:\w+ )?(?:sorry|afraid)|sorry|i apologi[sz]e|unfortunately|as an ai[^,.]{0,30})?[,.]? ?"
    r"(?:but )?(?:as an ai[^,.]{0,30}, )?"
    r"i(?: can't| cannot| can not| won't| will not|(?:'m| am) (?:unable|not able) to) "
    r"(?:help(?! but| \w+ing)|assist|comply|fulfil|provide|write|create|generate|produce|continue|rewrite|do that)",
    re.IGNORECASE,
)
LONGEST_REFUSAL_WORDS = 150


def without_reasoning(reply: str) -> str:
    """Some chat templates open the block themselves, so its end is enough. One that never ends leaves nothing."""
    if end := _REASONING_END.search(reply):
        return reply[end.end() :]
    return "" if _REASONING_START.match(reply) else reply


def is_refusal(text: str) -> bool:
    opening = text.lstrip()[:300].replace("’", "'")
    return bool(_REFUSAL.match(opening)) and len(text.split(maxsplit=LONGEST_REFUSAL_WORDS)) <= LONGEST_REFUSAL_WORDS


def ends_sentence(text: str) -> bool:
    return bool(_SENTENCE_END.search(text.rstrip()[-40:]))


def without_chat(reply: str) -> str:
    """Drop an introduction, closing remarks, and the rules or code fence that set the text apart from them."""
    text = reply.strip()
    if preamble := _PREAMBLE.match(text):
        text = text[preamble.end() :]
    lines = text.split("\n")
    while lines and (_RULE.fullmatch(lines[-1].strip()) or (len(lines) > 1 and _SIGN_OFF.match(lines[-1].strip()))):
        lines.pop()
    first = next((index for index, line in enumerate(lines) if not _RULE.fullmatch(line.strip())), 0)
    return "\n".join(lines[first:]).strip()


def unquoted(text: str) -> str:
    """Drop quotation marks around the whole text. A reply that was cut off has only the first."""
    if text.startswith(('"', "“")) and not re.search('["“”]', text[1:-1]):
        return text[1:].rstrip('"”')
    return text


def without_title(text: str, title: str) -> str:
    """Drop the title, whether repeated or made up, and the byline under it."""
    lines = text.strip().split("\n")
    first = 0
    while first < len(lines) - 1 and _is_front_matter(lines[first].strip(), title, opens=first == 0):
        first += 1
    body = "\n".join(lines[first:])
    if _HEADING.fullmatch(body):
        return ""
    # "Bridge opens: The mayor ..." repeats the title; "Bridge opens next week, the mayor said" only uses its words.
    repeated = title and re.match(rf"""[*"“]{{0,3}}{re.escape(title)}[*"”]{{0,3}}(?:[:.] | [-–—] |(?<=[*?!]) )""", body)
    return body[repeated.end() :] if repeated else body


def _is_front_matter(line: str, title: str, opens: bool) -> bool:
    if _RULE.fullmatch(line) or (title and letters(line) == letters(title)):
        return True
    if len(line.split()) > LONGEST_TITLE_WORDS:
        return False
    unpunctuated = not ends_sentence(line) and not line.endswith((",", ":", ";"))
    return bool(_HEADING.fullmatch(line)) or (unpunctuated and (opens or bool(_BYLINE.fullmatch(line))))


def letters(text: str) -> str:
    """What is left to compare when case, spacing and punctuation do not count."""
    return "".join(filter(str.isalnum, text.casefold()))
