"""Options that several commands take."""

from collections.abc import Iterable
from pathlib import Path

import click

from ensel.parts import plugins


def _load_plugins(
    _context: click.Context, _option: click.Parameter, names: tuple[str, ...]
) -> None:
    for name in names:
        plugins.load(name)


def check_output(output: str | None, inputs: Iterable[str | None]) -> None:
    """Refuse to write over a file that the command reads."""
    if not output or not Path(output).exists():
        return
    if any(Path(output).samefile(one) for one in inputs if one):
        raise ValueError(f"{output} is also an input: write to another file")


FILE = click.Path(exists=True, dir_okay=False)
TABLE = click.Path(exists=True)  # A Parquet table may be a folder.
files = click.argument("files", nargs=-1, required=True, type=click.Path(exists=True))

plugin = click.option(
    "--plugin",
    multiple=True,
    metavar="FILE",
    callback=_load_plugins,
    expose_value=False,
    help="A file or module that registers parts. May be repeated.",
)
decimal = click.option(
    "--decimal", type=click.Choice([".", ","]), help="The decimal mark, if a file leaves it open."
)
prediction = click.option(
    "--prediction", metavar="COLUMN", help="The column of predictions, or how their names start."
)
member = click.option(
    "--member", metavar="COLUMN", help="In long form, the column that names each row's model."
)
confidence = click.option(
    "--confidence",
    metavar="COLUMN",
    help="In a file for each member or in long form, the column that says how sure a member is.",
)
day_first = click.option(
    "--day-first/--month-first",
    default=None,
    help="How to read 01/02/2024, if a file leaves it open.",
)
metric = click.option(
    "--metric",
    default="accuracy",
    show_default=True,
    help="The score to select for: a name from `ensel list metric`, or a scikit-learn scorer's.",
)
time = click.option(
    "--time", help="A column of dates or numbers. Each split and fold trains on earlier rows."
)
weight = click.option("--weight", help="A column of sample weights.")
positive = click.option(
    "--positive", help="The positive class.  [default: the one that sorts last]"
)
drop = click.option("--drop", multiple=True, metavar="COLUMN", help="A column to ignore.")
trust = click.option(
    "--trust", multiple=True, metavar="NAME", help="A further type that MODEL may hold."
)
