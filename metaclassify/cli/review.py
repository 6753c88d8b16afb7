"""``metaclassify review``."""

import threading
import time
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from metaclassify.cli.checks import SOURCE, check_exists
from metaclassify.cli.classifiers import classifier_for, classifier_options
from metaclassify.cli.options import PATH, encoder_options
from metaclassify.cli.output import counted
from metaclassify.cli.sections import Sectioned
from metaclassify.cli.source import source_options
from metaclassify.progress import log


@click.command("review", cls=Sectioned)
@click.argument("sources", metavar="SOURCE...", type=PATH, nargs=-1, required=True)
@classifier_options
@click.option(
    "--answers", type=PATH, help="Keep the answers in this CSV table.  [default: with the source]"
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    metavar="N",
    default=0,
    help="The port to listen on.  [default: any free one]",
)
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
@encoder_options
@source_options
def command(sources: tuple[Path, ...], port: int, no_browser: bool, **options: Any) -> None:
    """Open a page on which you teach labels, review and search SOURCE, and write its keywords.

    Every answer is stored at once. No keyword is written until you confirm it on the page.

    \b
    Example:
      metaclassify review Photos/
      metaclassify review Photos/ --labels beach,dog,wedding
    """
    from metaclassify.review.server import serving
    from metaclassify.review.session import Session

    for source in sources:
        check_exists(source, SOURCE)
    backbone = options["backbone"]
    session = Session(sources, classifier_for(options), backbone=backbone, **options)
    with suppress(KeyboardInterrupt), serving(session, port) as address:
        click.echo(address)
        click.echo("The review page is at this address. Press Ctrl-C to stop it.", err=True)
        if not no_browser:  # Starting a browser may not return until it is closed.
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        session.load()
        for problem in session.loading.problems:
            log.warning("Skipped %s", problem)
        with session.current() as suggestions:
            click.echo(f"{counted(len(suggestions.photos), 'photo')} ready.", err=True)
        while True:  # Unlike a wait for an event, Ctrl-C ends a sleep on every system.
            time.sleep(60)
