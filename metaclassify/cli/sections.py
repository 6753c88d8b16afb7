"""Help that lists a command's everyday options first, and the rest under headings."""

import click

_SECTIONS = {
    "Choosing labels": "--top-k --threshold --precision",
    "What counts as an example": "--only-with-term --train-on-added --empty-labels --events",
    "Tags and neighbours": "--neighbours --feed --neighbours-from -m -M --pool --protocol "
    "--external --external-features --bank-size --tau --text-encoder --w2v --wnet",
    "Fitting": "--loss --recipe --epochs --narrow",
    "Features": "--backbone --features --weights --dtype",
    "Reading the source": "--images --image-column --tags-column --labels-column --split-column "
    "--separator --folder-labels",
}
_HEADINGS = {flag: heading for heading, flags in _SECTIONS.items() for flag in flags.split()}


class Sectioned(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {name: [] for name in ("Options", *_SECTIONS)}
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
                sections[_HEADINGS.get(option.opts[-1], "Options")].append(record)
        for heading, records in sections.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records, col_max=24)
