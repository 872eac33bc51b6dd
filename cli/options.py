"""The options that commands share, so that a flag has one name and one meaning."""

import functools
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import click

from coco.stream.fields import MAX_CHARS, Fields
from coco.stream.items import ERROR_FIELD
from coco.stream.sink import OUTPUT_FORMATS, Sink
from coco.stream.source import INPUT_FORMATS, MAX_LINE_BYTES, Source

Callback = Callable[..., Any]

POSITIVE = click.IntRange(min=1)


class FiniteRange(click.FloatRange):
    """FloatRange lets `nan` through."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


class Name(click.types.StringParamType):
    """Any string, which the shells complete as one of `names`."""

    def __init__(self, *names: str) -> None:
        self.names = names


class NameOrPath(Name):
    """The shells also complete it as a path."""


def option_group(title: str | None, *options: Callback) -> Callback:
    """One decorator for several options, which --help and the manual list under `title`, if there is one."""

    def add(function: Any) -> Callback:
        for option in reversed(options):
            function = option(function)
            if title:
                function.__click_params__[-1].group = title
        return function

    return add


class Choices(click.Choice):
    """One or more of the choices, with commas between them."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> list[str]:
        return [click.Choice.convert(self, name.strip(), param, ctx) for name in value.split(",")]


def _encoding(_: click.Context, __: click.Parameter, name: str) -> str:
    try:
        "a".encode(name)
    except (LookupError, UnicodeError):
        raise click.BadParameter(f"{name!r} is not a text encoding. Try utf-8, utf-16, cp1252 or latin-1.") from None
    return name


def field_names(_: click.Context, __: click.Parameter, lists: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name.strip() for names in lists for name in names.split(",") if name.strip())


def _shard(_: click.Context, __: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter(f"{text!r} is not K/N with K from 1 to N, such as 3/16.")
    return int(match[1]), int(match[2])


def _into(_: click.Context, __: click.Parameter, name: str) -> str:
    if not name or "." in name or name == ERROR_FIELD:
        raise click.BadParameter(f"give a field name without dots, other than {ERROR_FIELD}.")
    return name


_files_argument = click.argument(
    "paths", nargs=-1, metavar="[FILE]...", type=click.Path(exists=True, readable=False, allow_dash=True)
)
_INPUT_OPTIONS = [
    click.option(
        "--input-format",
        type=click.Choice(INPUT_FORMATS),
        help="How to read the input, whatever its name. text is one record a file, and lines one record a line.",
    ),
    click.option("--encoding", default="utf-8", metavar="NAME", callback=_encoding, help="The input's encoding."),
    click.option(
        "--text-field", metavar="FIELD", help="Where the text is; dots go deeper.  [default: text or article]"
    ),
    click.option("--label-field", default="label", metavar="FIELD", help="Where the label is."),
    click.option("--generator-field", default="generator", metavar="FIELD", help="Where the generator is."),
    click.option(
        "--group-field", metavar="FIELD", help="What ties together the texts of one prompt.  [default: group]"
    ),
    click.option("--human-label", metavar="VALUE", help="The label that means human; the rest then mean machine."),
    click.option("--max-chars", type=POSITIVE, default=MAX_CHARS, metavar="N", help="Refuse a longer text."),
    click.option(
        "--max-line-bytes",
        type=POSITIVE,
        default=MAX_LINE_BYTES,
        metavar="N",
        help="Refuse a longer line, row or document.",
    ),
    click.option("--strict", is_flag=True, help="Stop at the first bad record."),
]


def _format_option(*own_formats: str) -> Callable[[Callback], Callback]:
    sheet = " sheet is the table as CSV, for a spreadsheet." * ("sheet" in own_formats)
    return click.option(
        "--format",
        "output_format",
        type=click.Choice([*OUTPUT_FORMATS, *own_formats]),
        help=f"The form of the output.{sheet}  [default: jsonl; on a terminal, a table where the command has one]",
    )


def report_format_option(*own_formats: str) -> Callback:
    return option_group("Output", _format_option(*own_formats))


format_option = report_format_option()

_OUTPUT_OPTIONS = [
    click.option(
        "-o",
        "--output",
        type=click.Path(dir_okay=False, readable=False, allow_dash=True, path_type=Path),
        help="Write to this file: .jsonl, .csv or .parquet, or compressed if it ends in .gz, .zst, .xz or .bz2.",
    ),
    click.option("--resume", is_flag=True, help="Carry on from where an interrupted run stopped, if there was one."),
    click.option(
        "--output-dir",
        type=click.Path(file_okay=False, path_type=Path),
        help="Write one file here for each input file, skipping those that are done.",
    ),
    click.option(
        "--drop",
        multiple=True,
        metavar="FIELDS",
        callback=field_names,
        help="Leave out these fields, such as text,graph.",
    ),
    click.option("--id-field", metavar="FIELD", help="What names a row of a table or a page.  [default: id]"),
    click.option("-j", "--jobs", type=POSITIVE, default=1, metavar="N", help="Worker processes."),
    click.option("--shard", metavar="K/N", callback=_shard, help="Take every Nth input file, starting with the Kth."),
    click.option(
        "--cluster", metavar="ADDRESS", help="Run the files of --output-dir on this Dask scheduler's workers."
    ),
]


def input_options(function: Callback) -> Callback:
    """The files to read and how to read them. The command is passed `source`."""
    return option_group("Input", _files_argument)(reading_options(function))


def reading_options(function: Callback) -> Callback:
    """The same for a command that finds its files itself."""

    @functools.wraps(function)
    def with_source(**options: Any) -> Any:
        source = Source(
            paths=options.pop("paths", ()),
            format=options.pop("input_format"),
            encoding=options.pop("encoding"),
            max_line_bytes=options.pop("max_line_bytes"),
            strict=options.pop("strict"),
            fields=Fields(**{field.name: options.pop(field.name) for field in fields(Fields)}),
        )
        return function(source=source, **options)

    return option_group("Input", *_INPUT_OPTIONS)(with_source)


def filter_options(function: Callback, own_formats: Sequence[str] = ()) -> Callback:
    """The input options, and where the records go. The command is passed `source` and `sink`."""

    @functools.wraps(function)
    def with_sink(**options: Any) -> Any:
        path = options.pop("output")
        sink = Sink(
            path=None if str(path) == "-" else path,
            folder=options.pop("output_dir"),
            format=options.pop("output_format"),
            **{name: options.pop(name) for name in ("resume", "drop", "jobs", "shard", "cluster")},
        )
        source = replace(options.pop("source"), id_field=options.pop("id_field"))
        return function(source=source, sink=sink, **options)

    return option_group("Output", _format_option("parquet", *own_formats), *_OUTPUT_OPTIONS)(input_options(with_sink))


def verdict_filter_options(function: Callback) -> Callback:
    """For a command whose table is worth keeping."""
    return filter_options(function, own_formats=["sheet"])


def into_option(default: str) -> Callable[[Callback], Callback]:
    """The command is passed `into`."""
    into = click.option("--into", default=default, metavar="NAME", callback=_into, help="The field to write.")
    return option_group("Output", into)
