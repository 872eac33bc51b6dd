"""Code and formulas, whether marked as such or only typed."""

import re
from collections.abc import Iterator

from .lines import Span, elements, lines_of, runs_of

_FENCE = re.compile(r"\n[ \t]*+(`{3,}+|~{3,}+)([^`\n]*+)(?=\n)")
_SESSION = re.compile(r"\n[ \t]*+>>> [^\n]*+(?:\n[ \t]*+\S[^\n]*+)*+")
_MAIL_QUOTE = re.compile(r"\n>>?\s")
_CODE_ELEMENTS = ("pre", "script", "style")

_STATEMENT = re.compile(
    r"""(?x) \s*+ (?:
      [A-Za-z_$][\w.$]*+ (?:\[[^\n]{0,40}?\])? (?:,\ \w++){0,5} (?::\ [\w\[\], |]{1,40}?)?
        \ ?(?:[-+*/|&:]?=|<-)\ ?[^\s=]                                                  # an assignment
    | (?:await\ )?[A-Za-z_$][\w.$:>-]*+\(.*[(),;]$                                      # a call
    | (?:def|class|fn|func|function|sub)\ \w++\ ?[(:<] | (?:const|let|var|val)\ \w++\ ?[=:;]
    | (?:import|using|package|use)\ [\w.:]++(?:\ as\ \w++|(?:,\ \w++)*+);?$ | from\ [\w.]++\ import\ \S
    | \#(?:include|define|ifn?def|!) | >>>\ \S | \$\ [a-z./] | @\w++(?:[.(]|$)
    | (?:for|while|if|elif|with|except)\ .*:$ | (?:else|try|finally|except):$
    | (?<=\s)(?:return|raise|yield|break|continue|pass)\b
    | (?:SELECT|FROM|WHERE|(?:GROUP|ORDER)\ BY|(?:LEFT\ |INNER\ )?JOIN|INSERT\ INTO|CREATE\ TABLE)\ .*[a-z*]
    | "[^"]++":\ ?[\["{\dtfn] | [a-z-]++:\ ?[^\s;]++(?:\ [^\s;]++){0,3};$
    | [\])}]++[;,]?$ | .*\{$ | (?=[^=(\[]*+(?:=|(?<=\w)[(\[])).*;$ )"""
)
_COMMENT = re.compile(r"""(?:^|\s)(?://|\#|/\*|--\s).*|"[^"]{0,200}+"(?!:)""")
_BETWEEN_STATEMENTS = re.compile(r"\s++\S|//|/\*|\# |end$")
_PROSE = re.compile(r"(?<![^ ])(?:(?:[A-Za-z][a-z'’]++|[aI])[,.]? ){7}")
_ENDS_AS_CODE = re.compile(r"\n(?:(?<=[);]\n)|(?<=[);] \n))")
_LEAST_STATEMENTS = 3
_LONGEST_STATEMENT = 200

_ENVIRONMENT = r"(?:equation|align|alignat|gather|multline|eqnarray|displaymath)\*?"
_DISPLAYED = re.compile(
    rf"\\begin\{{{_ENVIRONMENT}\}}(?:[^\\]++|\\(?!(?:begin|end)\{{{_ENVIRONMENT}\}}))*+\\end\{{{_ENVIRONMENT}\}}"
    r"|\\\[(?:[^\\]++|\\(?![\[\]]).)*+\\\]|\\\((?:[^\\]++|\\(?![()]).){20,}+\\\)",
    re.DOTALL,
)
# A short formula within a sentence is one of its words.
_IN_DOLLARS = re.compile(r"\$(?:\$(?<!\$\$\$)[^$]++\$\$|(?<!\w\$)(?=\S)[^$\n]++(?<=\S)\$(?!\d))")
_LEAST_INLINE_FORMULA = 24
_MATHEMATICS = re.compile(r"[=^_<>+≤≥≈∑∫]|\\[a-zA-Z]")
_RELATIONS = "=≤≥≈≠"
_WORD = re.compile(r"(?<![\\\w])[A-Za-z]{3,}+(?![\w(])")
_OPERAND = re.compile(r"[\w)\]|] ?[=≤≥≈≠] ?[^\s=]")


def fenced(text: str) -> Iterator[Span]:
    """A fence that is never closed holds nothing."""
    if "`" not in text and "~" not in text:
        return
    opening = None
    for fence in _FENCE.finditer(text):
        if opening is None:
            opening = fence
        elif fence[1].startswith(opening[1]) and not fence[2].strip():
            # A row of tildes is also how writers divide scenes.
            if (
                opening[1][0] == "`"
                or opening[2].strip().isalnum()
                or not _PROSE.search(text, opening.end(), fence.start())
            ):
                yield opening.start(), fence.end()
            opening = None


def sessions(text: str) -> Iterator[Span]:
    """Python's prompts and its answers. Amid quoted mail, the same mark is a quotation three deep."""
    if ">" in text and not _MAIL_QUOTE.search(text):
        yield from (match.span() for match in _SESSION.finditer(text))


def listings(text: str) -> Iterator[Span]:
    """Three or more statements, with at most as many comments and indented lines among them."""
    yield from elements(text, lambda name, _: name in _CODE_ELEMENTS)
    if not ("=" in text or "{" in text or "_" in text or _ENDS_AS_CODE.search(text)):
        return
    for run in runs_of(text, lambda line: _is_statement(line) or _may_be_in_a_listing(line)):
        places = [place for place, line in enumerate(run) if _is_statement(line.text)]
        if len(places) >= _LEAST_STATEMENTS and 2 * len(places) > places[-1] - places[0]:
            first, last = places[0], places[-1]
            while first and not run[first].after_blank:
                first -= 1
            while last + 1 < len(run) and not run[last + 1].after_blank:
                last += 1
            yield run[first].start, run[last].end


def _is_statement(line: str) -> bool:
    if len(line) > _LONGEST_STATEMENT:
        return False
    bare = _COMMENT.sub(lambda match: '""' * match[0].startswith('"'), line).rstrip() or line
    return bool(_STATEMENT.match(bare)) and not _PROSE.search(bare)


def _may_be_in_a_listing(line: str) -> bool:
    return len(line) <= _LONGEST_STATEMENT and bool(_BETWEEN_STATEMENTS.match(line))


def marked_formulas(text: str) -> Iterator[Span]:
    yield from elements(text, lambda name, _: name == "math")
    if "\\" in text:
        yield from (match.span() for match in _DISPLAYED.finditer(text) if _is_formula(match[0][2:-2]))
    if "$" in text:
        for match in _IN_DOLLARS.finditer(text):
            stands_alone = match[0][1] == "$" and text[match.start() - 1] == "\n" and not _PROSE.search(match[0])
            if stands_alone or (
                (match[0][1] == "$" or len(match[0]) >= _LEAST_INLINE_FORMULA) and _is_formula(match[0])
            ):
                yield match.span()


def _is_formula(content: str) -> bool:
    return bool(_MATHEMATICS.search(content)) and not _PROSE.search(content)


def equations(text: str) -> Iterator[Span]:
    """A line that is a relation, with few words. The short last line of a wrapped sentence is not one."""
    if not any(map(text.__contains__, _RELATIONS)):
        return
    previous = ""
    for line in lines_of(text):
        stands_alone = line.after_blank or line.text[0].isspace() or previous.endswith((":", ".")) or not previous
        previous = line.text
        if stands_alone and len(line.text) <= _LONGEST_STATEMENT and _OPERAND.search(line.text):
            is_markup = "://" in line.text or '="' in line.text
            if not is_markup and 3 * len(_WORD.findall(line.text)) <= len(line.text.split()):
                yield line.start, line.end
                previous = ""
