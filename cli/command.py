"""What every command shares: exit statuses, messages, --quiet and --version."""

import logging
import os
import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import click

from coco import __version__
from coco.errors import CocoError, describe
from coco.stream.faults import Tally
from coco.stream.standard import ReaderGone, secure_standard_streams
from coco.stream.terminal import printable

INTERRUPTED = 130

Examples = Sequence[tuple[str, str]]
Manual = Mapping[str, str | Mapping[str, str]]


@dataclass
class Running:
    """The command that this process is running."""

    name: str = "coco"
    quiet: bool = False
    tally: Tally = field(default_factory=Tally)


running = Running()


def say(text: str) -> None:
    """A note on standard error. --quiet hides it."""
    if not running.quiet:
        _message(text, "dim")


def warn(text: str) -> None:
    """A warning on standard error, which --quiet does not hide."""
    _message(text, "yellow")


def shows_progress() -> bool:
    """Whether to draw a progress bar."""
    return sys.stderr.isatty() and not running.quiet


def _message(text: str, style: str) -> None:
    text = printable(text, lines=True)
    if not sys.stderr.isatty():
        click.echo(f"{running.name}: {text}", err=True)
        return
    from rich.console import Console
    from rich.text import Text
    from tqdm import tqdm

    console = Console(stderr=True, color_system=None if os.environ.get("NO_COLOR") else "auto")
    with tqdm.external_write_mode(sys.stderr, nolock=True):
        console.print(Text.assemble((f"{running.name}:", style), " ", text), soft_wrap=True)


class _LibraryMessages(logging.Handler):
    """The library speaks through `logging`: info is a note, and anything above it a warning."""

    def emit(self, record: logging.LogRecord) -> None:
        (warn if record.levelno > logging.INFO else say)(record.getMessage())


class Command(click.Command):
    def __init__(self, name: str, examples: Examples, manual: Manual, **settings: Any) -> None:
        context = {"help_option_names": ["-h", "--help"], "show_default": True, "max_content_width": 120}
        super().__init__(name, context_settings=context, **settings)
        self.examples = examples
        self.manual = manual
        click.option("-q", "--quiet", is_flag=True, help="Show no progress or notes, only warnings and errors.")(self)
        click.version_option(__version__, prog_name=self.name, message="%(prog)s %(version)s")(self)

    def option_groups(self, ctx: click.Context) -> dict[str, list[click.Option]]:
        """Options that `option_group` put under no title come first: they are those that most people need."""
        groups: dict[str, list[click.Option]] = {"Main options": []}
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and not option.hidden:
                usual = "Other options" if {"-q", "--version", "-h"} & {*option.opts} else "Main options"
                groups.setdefault(getattr(option, "group", usual), []).append(option)
        return {title: options for title, options in groups.items() if options}

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, options in self.option_groups(ctx).items():
            with formatter.section(title):
                formatter.write_dl([option.get_help_record(ctx) or ("", "") for option in options])

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Examples"):
            formatter.write("\n".join(f"  # {what}\n  {line}\n" for what, line in self.examples))

    def main(self, *arguments: Any, **settings: Any) -> Any:
        secure_standard_streams()
        return super().main(*arguments, **settings)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        running.name = str(self.name)
        try:
            *_, given = self.make_parser(ctx).parse_args(list(args))
            for option, times in Counter(given).items():
                if times > 1 and isinstance(option, click.Option) and not (option.multiple or option.is_flag):
                    warn(f"{option.opts[-1]} takes one value and was given {times}. Only the last is used.")
            return super().parse_args(ctx, args)
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)  # click would exit with 1, which means finished.

    def invoke(self, ctx: click.Context) -> None:
        running.quiet, running.tally = ctx.params.pop("quiet"), Tally()
        library = logging.getLogger("coco")
        library.handlers, library.propagate = [_LibraryMessages()], False
        library.setLevel(logging.INFO)
        ctx.exit(self._exit_status(ctx))

    def _exit_status(self, ctx: click.Context) -> int:
        try:
            super().invoke(ctx)
            sys.stdout.flush()
        except (click.ClickException, click.exceptions.Exit):
            raise
        except (KeyboardInterrupt, click.Abort):
            return INTERRUPTED
        except ReaderGone:
            return 0
        except Exception as error:
            if os.environ.get("COCO_TRACEBACK"):
                raise
            _message(describe(error), "bold red")
            return error.exit_status if isinstance(error, CocoError) else CocoError.exit_status
        tally = running.tally
        if tally.bad:
            warn(f"{tally.bad:,} bad {'record' if tally.bad == 1 else 'records'}; {tally.read:,} read.")
        return 1 if tally.bad else 0


def command(name: str, *, examples: Examples, manual: Manual | None = None) -> Callable[[Callable[..., Any]], Command]:
    """Make the command `coco-NAME`. `examples` are pairs of a purpose and a shell line, for --help and the manual.

    The function's docstring is the description: its first sentence is the summary in `coco --help` and the manual.
    `manual` holds further sections for the man page alone, each prose or terms with their definitions.
    """
    return click.command(f"coco-{name}", cls=Command, examples=examples, manual=manual or {})
