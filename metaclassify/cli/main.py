"""The ``metaclassify`` command: finds the subcommand, and turns errors into one line."""

import gc
import io
import logging
import sys
from collections import Counter
from importlib import import_module
from typing import Any

import click
from click.exceptions import NoSuchCommand
from tqdm import tqdm

from metaclassify import __version__
from metaclassify.cli.output import printable
from metaclassify.errors import MetaclassifyError, SettingsError
from metaclassify.progress import log

# Each has a module of its name, imported only when it runs, so that start-up stays quick.
COMMANDS = {
    "demo": "Train, evaluate and annotate on the pictures that ship with the package.",
    "review": "Teach labels, review suggestions and write keywords, in the browser.",
    "scan": "Show what was read from a source: counts, tag sources, problems.",
    "extract": "Compute and cache the visual features of a source.",
    "neighbours": "List the photos whose tags are nearest to one photo's.",
    "search": "Find photos by a phrase, or photos that look like one.",
    "train": "Learn labels from a source and save the model.",
    "eval": "Measure a model against the truth.",
    "ask": "Write the questions whose answers would teach the most.",
    "annotate": "Suggest labels for photos, with a model or from label names alone.",
    "vocabulary": "Print the built-in vocabulary, to edit it.",
    "apply": "Write suggested labels into XMP sidecars.",
    "undo": "Remove the keywords that apply added.",
    "info": "Say what a model file holds.",
    "bundle": "Gather what annotating needs offline, without TensorFlow.",
    "vectors": "Prepare word vectors for tags.",
    "experiment": "Run a grid of settings, and write its tables and plots.",
}


class _Notices(logging.Handler):
    """Writes the library's notices to standard error, above any progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        tqdm.write(prefix + printable(record.getMessage()), file=sys.stderr)


class _WrongUsage(click.ClickException):
    exit_code = 2


def _refuse_repeated_options(command: click.Command, arguments: list[str]) -> None:
    """Click would keep an option's last value, and drop the others without a word."""
    parser = command.make_parser(click.Context(command, resilient_parsing=True))
    for option, count in Counter(parser.parse_args(list(arguments))[2]).items():
        if count > 1 and isinstance(option, click.Option) and not option.multiple:
            names = " or ".join((*option.opts[-1:], *option.secondary_opts))
            if option.secondary_opts or not option.is_flag:
                raise SettingsError(f"{names} is given {count} times; give it once")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"metaclassify.cli.{cmd_name}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        try:
            name, command, arguments = super().resolve_command(ctx, args)
        except NoSuchCommand as error:  # Click suggests only commands that are already imported.
            raise NoSuchCommand(args[0], possibilities=COMMANDS, ctx=ctx) from error
        if command and not ctx.resilient_parsing:
            _refuse_repeated_options(command, arguments)
        return name, command, arguments

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):  # A tag may not fit the terminal's encoding.
            sys.stdout.reconfigure(errors="backslashreplace")
        notices, level = _Notices(), log.level
        log.addHandler(notices)
        log.setLevel(logging.INFO)
        log.propagate = False  # TensorFlow's converter gives the root logger a handler of its own.
        try:
            return super().invoke(ctx)
        except SettingsError as error:
            raise _WrongUsage(printable(str(error))) from error
        except MemoryError as error:
            remedy = (
                "a smaller --bank-size" if ctx.invoked_subcommand == "train" else "fewer photos"
            )
            raise click.ClickException(f"out of memory; free some, or try {remedy}") from error
        except BrokenPipeError:
            raise  # The reader has gone, as after `| head`; click ends quietly.
        except OSError as error:
            advice = "check the path, its permissions and the free space"
            raise click.ClickException(printable(f"{error}; {advice}")) from error
        except MetaclassifyError as error:
            raise click.ClickException(printable(str(error))) from error
        finally:
            log.removeHandler(notices)
            log.setLevel(level)
            log.propagate = True


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="metaclassify")
def main() -> None:
    """Label photos from their pixels, their tags, and other photos with similar tags.

    \b
    Example:
      metaclassify demo
      metaclassify annotate Photos/ --labels beach,dog,wedding
      metaclassify train photos.csv -o model.h5
      metaclassify annotate Photos/ --model model.h5 -o results.csv

    Each command has its own --help.
    """


def run() -> None:
    """The program, in a process of its own. Its objects are many, long-lived and seldom garbage."""
    gc.set_threshold(100_000)
    try:
        main(prog_name="metaclassify")
    finally:
        gc.freeze()  # Or Python would spend up to a second on them as it exits.
