"""``metaclassify demo``."""

import shlex
import zipfile
from importlib import import_module
from pathlib import Path

import click

from metaclassify.cli.checks import check_outputs, force_option
from metaclassify.cli.options import PATH, encoder_options
from metaclassify.errors import OutputError
from metaclassify.storage import shipped_file, write_atomically


@click.command("demo")
@click.argument("folder", type=PATH, default="metaclassify-demo", metavar="[DIR]")
@force_option
@encoder_options
def command(folder: Path, force: bool) -> None:
    """Train, evaluate and annotate on some 600 pictures from Open Clip Art.

    Everything is left in DIR, which is metaclassify-demo unless you name another.

    \b
    Example:
      metaclassify demo
    """
    _unpack(folder)
    table, model, results, report, review = (
        str(folder / name)
        for name in ("photos.csv", "model.h5", "results.csv", "report.html", "review.html")
    )
    outputs = {"model": model, "results": results, "report": report, "review page": review}
    check_outputs({kind: Path(name) for kind, name in outputs.items()}, [], force)
    steps = [
        ["train", table, "-o", model],
        ["eval", model, table, "--report", report],
        ["annotate", table, "--model", model, "-o", results, "--html", review],
    ]
    for step in steps:
        click.secho(f"\n$ metaclassify {shlex.join(step)}", bold=True, err=True)
        step_command = import_module(f"metaclassify.cli.{step[0]}").command
        step_command.main(step[1:] + ["--force"] * force, standalone_mode=False)
    click.echo(f"\nOpen {review} and {report} in a browser.")
    click.echo(f"For your own photos, write a table like {table}. The demo ran:\n")
    for step in steps:
        click.echo(f"  metaclassify {shlex.join(step)}")


def _unpack(folder: Path) -> None:
    """A folder with anything but an earlier demo in it is refused, so that nothing is replaced."""
    with zipfile.ZipFile(shipped_file("clipart.zip")) as archive:
        table = folder / "photos.csv"
        is_ours = table.is_file() and table.read_bytes() == archive.read("photos.csv")
        if not is_ours and folder.is_dir() and any(folder.iterdir()):
            raise OutputError(f"{folder}: holds other files; name a new folder for the demo")
        try:
            (folder / "pictures").mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise OutputError(f"{folder}: {error.strerror}; name another folder") from error
        for name in archive.namelist():
            if not (folder / name).exists():
                write_atomically(folder / name, archive.read(name))
