"""What the manual and the shells need to know about a command."""

import inspect
import re
from dataclasses import dataclass
from typing import Literal

import click
from coco_cli.command import Examples, Manual
from coco_cli.main import main
from coco_cli.options import Name, NameOrPath


@dataclass(frozen=True)
class Flag:
    """`value` is None for a switch. A value completes to one of `choices`, or to the kind of path in `paths`."""

    names: tuple[str, ...]
    usage: str
    help: str
    value: str | None
    choices: tuple[str, ...]
    paths: Literal["files", "folders"] | None
    repeats: bool

    @property
    def summary(self) -> str:
        return first_sentence(self.help.partition("  [")[0])


@dataclass(frozen=True)
class Description:
    name: str
    usage: str
    text: str
    groups: dict[str, list[Flag]]
    examples: Examples
    manual: Manual

    @property
    def flags(self) -> list[Flag]:
        return [flag for group in self.groups.values() for flag in group]

    @property
    def summary(self) -> str:
        return first_sentence(self.text)


def first_sentence(text: str) -> str:
    return re.split(r"\.(?:\s|$)", " ".join(text.split()))[0]


def describe(name: str) -> Description:
    command = main.get_command(click.Context(main), name)
    context = click.Context(command, **command.context_settings)
    groups = command.option_groups(context).items()
    return Description(
        command.name,
        " ".join(command.collect_usage_pieces(context)),
        inspect.cleandoc(command.help),
        {title: [_flag(option, context) for option in group] for title, group in groups},
        command.examples,
        command.manual,
    )


def _flag(option: click.Option, context: click.Context) -> Flag:
    usage, text = option.get_help_record(context) or ("", "")
    kind = option.type
    choices: tuple[str, ...] = ()
    paths: Literal["files", "folders"] | None = None
    if isinstance(kind, click.Choice):
        choices = tuple(map(str, kind.choices))
    elif isinstance(kind, Name):
        choices, paths = kind.names, "files" if isinstance(kind, NameOrPath) else None
    elif isinstance(kind, click.Path):
        paths = "files" if kind.file_okay else "folders"
    value = None if option.is_flag or option.count else (option.metavar or option.name or "value").lower()
    # Older releases of click give the names of --help in no fixed order.
    names = sorted((*option.opts, *option.secondary_opts), key=lambda name: name.startswith("--"))
    return Flag((*names,), usage, text, value, choices, paths, option.multiple)
