"""Define the ``ensel`` command, and how its errors are shown."""

import atexit
import gc
import warnings

import click

from ensel.cli.convert import convert
from ensel.cli.init import init
from ensel.cli.listing import list_parts
from ensel.cli.predict import predict
from ensel.cli.run import run
from ensel.cli.score import score
from ensel.cli.select import select


def _show_warning(message: object, *_: object, **__: object) -> None:
    click.echo(f"Warning: {message}", err=True)


class _Commands(click.Group):
    """Shows a command's warnings and expected errors as one line, without a traceback."""

    def invoke(self, context: click.Context) -> object:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = _show_warning
                return super().invoke(context)
        except BrokenPipeError:
            raise
        except (ValueError, TypeError, OSError) as error:
            raise click.ClickException(str(error)) from error
        except MemoryError as error:
            raise click.ClickException(f"out of memory. {error}") from error
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            context.exit(130)


@click.group(
    cls=_Commands,
    commands=[init, run, select, predict, score, convert, list_parts],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="ensel")
def main() -> None:
    """Pick a small, accurate ensemble out of a pool of classifiers.

    \b
    From a table:        ensel init data.csv --target label && ensel run
    From predictions:    ensel select predictions.csv --target y
    """
    gc.set_threshold(200_000)  # Imports make many objects and no garbage.
    atexit.register(gc.freeze)
