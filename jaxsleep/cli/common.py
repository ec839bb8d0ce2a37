"""What the subcommands share."""

import functools
from collections.abc import Callable
from typing import Any

import typer

from jaxsleep.game.errors import JaxsleepError


def option(help: str, metavar: str | None = None) -> Any:
    return typer.Option(help=help, metavar=metavar)


def with_plain_errors(command: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(command)
    def guarded(**arguments: Any) -> None:
        try:
            command(**arguments)
        except BrokenPipeError:
            raise
        except (JaxsleepError, OSError, MemoryError) as error:
            text = (
                f"{error.filename}: {error.strerror}."
                if isinstance(error, OSError) and error.filename
                else str(error)
            )
            typer.echo(f"Error: {text or 'The machine ran out of memory.'}", err=True)
            raise typer.Exit(2) from None

    return guarded
