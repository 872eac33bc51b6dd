"""LaTeX: the document's body as it would be typeset. No other file is read, so \\input gives nothing."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pylatexenc import latex2text, latexwalker
from pylatexenc.macrospec import EnvironmentSpec, MacroSpec

from coco.errors import RecordError
from coco.stream.readers.documents.draft import WHITE, Colour, Draft, Kind, Look, colour_of
from coco.stream.readers.documents.lengths import points

Node = Any  # pylatexenc has no types

MAX_NESTING = 100  # each level takes several of Python's frames in the parser
_MAX_EXPANSIONS = 20_000

_HEADINGS = ("part", "chapter", "section", "subsection", "subsubsection", "paragraph", "subparagraph", "caption")
_CITATIONS = ("cite", "citep", "citet", "parencite", "textcite", "autocite", "footcite", "citeauthor", "citeyear")
_POINTERS = ("ref", "eqref", "autoref", "cref", "Cref", "pageref")
# The arguments of the macros that pylatexenc does not know or gets wrong.
_ARGUMENTS = {
    **dict.fromkeys(_HEADINGS, "*[{"),
    **dict.fromkeys(_CITATIONS, "*[[{"),
    **dict.fromkeys(("pageref", "phantom", "enquote", "thanks", "index", "bibliographystyle", "pagestyle"), "{"),
    **dict.fromkeys(("thispagestyle", "pagenumbering", "addbibresource", "cline", "nocite", "linespread"), "{"),
    **dict.fromkeys(("href", "hypertarget", "hyperlink", "fontsize"), "{{"),
    **dict.fromkeys(("bibitem", "todo", "marginpar", "lstinputlisting"), "[{"),
    **{"blockquote": "[[{", "multicolumn": "{{{", "addcontentsline": "{{{", "printbibliography": "["},
}
_ENVIRONMENT_ARGUMENTS = {"thebibliography": "{", "minipage": "[{", "multicols": "{", "longtable": "[{"}
_ENVIRONMENT_ARGUMENTS |= dict.fromkeys(("itemize", "enumerate", "description", "displayquote"), "[")
_SHOW_LAST_ARGUMENT = {"emph", "underline", "mbox", "href", "hypertarget", "hyperlink", "url", "multicolumn"}
_SHOW_NOTHING = {"footnote", "maketitle", "includegraphics", "today", "input", "include", "title", "author", "date"}
_KINDS: dict[str, Kind] = dict.fromkeys(("quote", "quotation", "verse", "displayquote"), "quotation")
_FORMULAS = re.compile(r"(?:equation|eqnarray|align|alignat|flalign|gather|multline|displaymath)\*?")
_TABLES = re.compile(r"tabular[x*]?|longtable")

# What the parser must not see: listings, which may hold anything, comments, and what is switched off.
_RAW = re.compile(
    r"\\begin\{(?P<name>verbatim\*?|Verbatim|lstlisting|minted|comment|tikzpicture)\}(?:\[[^\]\n]*+\])?(?:\{\w++\})?"
    r"(?P<body>.*?)(?:\\end\{(?P=name)\}|\Z)|\\iffalse\b.*?(?:\\(?:fi|else)\b|\Z)"
    r"|\\verb\*?(?P<mark>[^\sa-zA-Z*])(?P<word>[^\n]{0,200}?)(?P=mark)|\\(?:url|href)\{[^{}\n]*+\}|\\."
    r"|(?P<comment>%[^\n]*+(?:\n[ \t]*+(?!\n))?)",
    re.DOTALL,
)
_NESTING = re.compile(r"(\{|\\begin\b)|(\}|\\end\b)|\\.")


def latex_text(source: str, max_chars: int) -> str:
    logging.getLogger("pylatexenc").setLevel(logging.CRITICAL)  # It reports each flaw that it steps over.
    if len(source) > max_chars:
        raise RecordError(f"the source is over the limit of {max_chars:,} characters. Raise --max-chars.")
    reader = _Reader(max_chars)
    source = _RAW.sub(reader.prepare, source.replace("\r\n", "\n").replace("\r", "\n"))
    depth = 0
    for match in _NESTING.finditer(source):
        if (depth := max(0, depth + bool(match[1]) - bool(match[2]))) > MAX_NESTING:
            raise RecordError(f"the document is nested deeper than the limit of {MAX_NESTING} levels.")
    # A preamble's macros may open what they never close, so it is parsed apart from the body.
    preamble, _, body = source.rpartition("\\begin{document}")
    reader.define(_parsed(preamble))
    reader.read(_parsed(body.partition("\\end{document}")[0]), reader.look, "prose")
    return reader.draft.text()


def _parsed(source: str) -> list[Node]:
    context = latexwalker.get_default_latex_context_db()
    context.add_context_category(
        "coco",
        macros=[MacroSpec(name, arguments) for name, arguments in (_ARGUMENTS | {"cocoraw": "{"}).items()],
        environments=[EnvironmentSpec(name, arguments) for name, arguments in _ENVIRONMENT_ARGUMENTS.items()],
        prepend=True,
    )
    source = re.sub(r"\\def(?=\\[a-zA-Z]++\s*+\{)", r"\\newcommand", source)
    return list(latexwalker.LatexWalker(source, context).get_latex_nodes()[0])


def _arguments(node: Node) -> list[Node]:
    return list(node.nodeargd.argnlist) if node.nodeargd else []


def _spelling(node: Node) -> str:
    return "" if node is None else str(node.latex_verbatim()).strip("{}[] ")


class _Reader:
    def __init__(self, max_chars: int) -> None:
        self.draft, self.look = Draft(max_chars), Look()
        self._symbols = latex2text.LatexNodes2Text(strict_latex_spaces=True)
        self._raw: list[tuple[str, bool]] = []  # each text, and whether it is a listing
        self._macros: dict[str, Node] = {}
        self._colours: dict[str, Colour | None] = {"white": WHITE, "black": (0, 0, 0)}
        self._expanding: set[str] = set()
        self._expansions, self._room, self._entries = 0, max_chars, 0

    def prepare(self, match: re.Match[str]) -> str:
        if match["word"] is not None or match["name"] not in (None, "comment", "tikzpicture"):
            self._raw.append((match["word"] or match["body"] or "", match["word"] is None))
            return f"\\cocoraw{{{len(self._raw) - 1}}}"
        if match["name"] or match["comment"] or match[0].startswith("\\iffalse"):
            return ""
        return match[0].replace("%", "\\%") if len(match[0]) > 2 else match[0]

    def define(self, nodes: Sequence[Node]) -> None:
        """Takes note of colours, and of the author's macros that have no arguments."""
        for node in nodes:
            match getattr(node, "macroname", ""), _arguments(node) if hasattr(node, "macroname") else []:
                case ("newcommand" | "renewcommand" | "providecommand", [_, name, None, None, body]):
                    self._macros[_spelling(name).lstrip("\\")] = body
                case ("definecolor", [_, name, model, value]):
                    self._colours[_spelling(name)] = self._colour(model, value)
                case ("pagecolor", [model, value]):
                    self.look = replace(self.look, background=self._colour(model, value))

    def read(self, nodes: Sequence[Node], look: Look, kind: Kind) -> None:
        for node in filter(None, nodes):
            if isinstance(node, latexwalker.LatexCharsNode):
                first, *others = re.split(r"\n\s*\n", node.chars)
                self._write(first, look)
                for paragraph in others:
                    self.draft.end_paragraph(kind)
                    self._write(paragraph, look)
            elif isinstance(node, latexwalker.LatexGroupNode):
                self.read(node.nodelist, look, kind)
            elif isinstance(node, latexwalker.LatexEnvironmentNode):
                self._environment(node, look, kind)
            elif isinstance(node, latexwalker.LatexMacroNode):
                look = self._macro(node, look, kind)
            elif getattr(node, "displaytype", "") == "display":
                self._block("".join(each.latex_verbatim() for each in node.nodelist), look, kind, "formula")
            else:
                self._write(self._symbols.node_to_text(node), look)

    def _write(self, text: str, look: Look) -> None:
        self.draft.write(re.sub(r"\s+", " ", text), look.is_unseen)

    def _block(self, text: str, look: Look, outer: Kind, kind: Kind) -> None:
        self.draft.end_paragraph(outer)
        self.draft.write(text, look.is_unseen)
        self.draft.end_paragraph(kind)

    def _environment(self, node: Node, look: Look, kind: Kind) -> None:
        name = node.environmentname
        if _FORMULAS.fullmatch(name):
            self._block("".join(each.latex_verbatim() for each in node.nodelist), look, kind, "formula")
            return
        self._block("References" if name == "thebibliography" else "", look, kind, kind)
        if _TABLES.fullmatch(name):
            self._table(node.nodelist, replace(look, background=None))
        else:
            self.read(node.nodelist, look, _KINDS.get(name, kind))
            self.draft.end_paragraph(_KINDS.get(name, kind))

    def _table(self, nodes: Sequence[Node], look: Look) -> None:
        starts = [self.draft.place]
        for node in [*nodes, None]:
            if getattr(node, "specials_chars", "") == "&":
                self.draft.end_paragraph()
                starts.append(self.draft.place)
            elif node is None or getattr(node, "macroname", "") == "\\":
                self.draft.end_paragraph()
                self.draft.end_row(starts)
                starts = [self.draft.place]
            else:
                self.read([node], look, "prose")

    def _macro(self, node: Node, look: Look, kind: Kind) -> Look:
        """Returns the look of what follows it in its group."""
        name, arguments = node.macroname, _arguments(node)
        match name, arguments:
            case ("color", [model, value]):
                return replace(look, colour=self._colour(model, value))
            case ("fontsize", [size, _]):
                return replace(look, points=points(_spelling(size), look.points))
            case ("textcolor", [model, value, text]):
                self.read([text], replace(look, colour=self._colour(model, value)), kind)
            case ("colorbox", [model, value, text]):
                self.read([text], replace(look, background=self._colour(model, value)), kind)
            case ("phantom" | "hphantom" | "vphantom", [*_, text]):
                self.read([text], replace(look, concealed=True), kind)
            case ("cocoraw", [number]):
                text, is_listing = self._raw[int(_spelling(number))]
                self._block(text, look, kind, "code") if is_listing else self._write(text, look)
            case ("enquote", [text]):
                self._write("“", look)
                self.read([text], look, kind)
                self._write("”", look)
            case ("item" | "par" | "bibitem", _):
                self.draft.end_paragraph(kind)
                self._entries += name == "bibitem"
                self._write(f"[{self._entries}]" * (name == "bibitem"), look)
            case _ if name in _HEADINGS or name == "blockquote":
                self.draft.end_paragraph(kind)
                self.read(arguments[-1:], look, kind)
                self.draft.end_paragraph("quotation" if name == "blockquote" else kind)
            case _ if name in _CITATIONS or name in _POINTERS:  # the numbers are not known without typesetting
                self._write("[1]" if name in _CITATIONS else "1", look)
            case _ if name in self._macros:
                self._expand(name, look, kind)
            case _ if name in _SHOW_LAST_ARGUMENT or (name.startswith("text") and len(arguments) == 1):
                self.read(arguments[-1:], look, kind)
            case _ if name not in _SHOW_NOTHING:
                self.define([node])
                self._write(self._symbols.node_to_text(node), look)
        return look

    def _expand(self, name: str, look: Look, kind: Kind) -> None:
        self._expansions, self._room = self._expansions + 1, self._room - self._macros[name].len
        if self._expansions > _MAX_EXPANSIONS or self._room < 0:
            raise RecordError("the document's macros expand to too much text. Judge its PDF instead.")
        if name not in self._expanding:
            self._expanding.add(name)
            self.read([self._macros[name]], look, kind)
            self._expanding.remove(name)

    def _colour(self, model: Node, value: Node) -> Colour | None:
        spelt = _spelling(value)
        numbers = [points(number, 0) for number in spelt.split(",")]
        match _spelling(model), numbers:
            case ("HTML", _):
                return colour_of(spelt)
            case ("gray", [grey]):
                return 255 * grey, 255 * grey, 255 * grey
            case ("rgb" | "RGB" as name, [red, green, blue]):
                scale = 255 if name == "rgb" else 1
                return scale * red, scale * green, scale * blue
        return WHITE if re.fullmatch(r"\w+!\d", spelt) else self._colours.get(spelt)  # black!3 is 97% white
