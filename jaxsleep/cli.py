"""The `jaxsleep` command. Each subcommand imports what it needs, so that `--help` answers at once."""

import contextlib
import inspect
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

import jaxsleep as js
from jaxsleep.game.errors import JaxsleepError

app = typer.Typer(
    help="Simulate adversarial online learning with sleeping actions.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def option(help: str, metavar: str | None = None) -> Any:
    return typer.Option(help=help, metavar=metavar)


def column(help: str) -> Any:
    return option(help, "COLUMN")


@contextlib.contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except (JaxsleepError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(2) from None


@app.command()
def run(
    study: Annotated[Path, typer.Argument(help="A TOML study file.")],
    out: Annotated[
        Path | None, option("The folder for the results; by default results/STUDY.", "DIR")
    ] = None,
) -> None:
    """Run every learner of a study against every adversary."""
    out = out or Path("results", study.stem)
    with plain_errors():
        typer.echo(js.run_study(study, out))
        typer.echo(f"Tables and plots are in {out}")


@app.command()
def replay(
    file: Annotated[Path, typer.Argument(help="Delimited text, Parquet, a workbook or a PrefLib file.")],
    round: Annotated[list[str] | None, column("What tells the rounds apart. May be repeated.")] = None,
    action: Annotated[str | None, column("The actions' labels.")] = None,
    rank: Annotated[str | None, column("Finishing places.")] = None,
    loss: Annotated[str | None, column("Losses, where less is better.")] = None,
    reward: Annotated[str | None, column("Rewards, where more is better.")] = None,
    top: Annotated[int | None, option("How many places win; by default 1.")] = None,
    time: Annotated[list[str] | None, column("Numbers or dates that order the rounds.")] = None,
    winner: Annotated[str | None, column("Each match's winner.")] = None,
    loser: Annotated[str | None, column("Each match's loser.")] = None,
    pair: Annotated[tuple[str, str] | None, option("Each match's two sides.", "COLUMN COLUMN")] = None,
    scores: Annotated[tuple[str, str] | None, option("The two sides' scores.", "COLUMN COLUMN")] = None,
    outcome: Annotated[str | None, column("The winner's name, its column's name, or 'draw'.")] = None,
    draws: Annotated[str | None, option("What a draw is; by default both lose.", "lose|drop|half")] = None,
    wide: Annotated[str | None, option("What a column per action holds.", "loss|reward|rank")] = None,
    asleep: Annotated[list[str] | None, option("A value that means 'did not start'.")] = None,
    loss_range: Annotated[tuple[float, float] | None, option("The values' limits.", "LOW HIGH")] = None,
    date_order: Annotated[str | None, option("How to read 01/02/03.", "dmy|mdy|ymd")] = None,
    decimal: Annotated[str | None, option("The decimal mark.", ".|,")] = None,
    separator: Annotated[str | None, option("The character between cells; by default sniffed.")] = None,
    encoding: Annotated[str | None, option("A text file's encoding; by default UTF-8.")] = None,
    sheet: Annotated[str | None, option("A workbook's sheet.")] = None,
    learner: Annotated[
        list[str] | None, option("Such as HATT or 'HATT(eta=2)'. May be repeated; by default all that suit.")
    ] = None,
    rounds: Annotated[int | None, option("Play only this many of the rounds.")] = None,
    seeds: Annotated[int, option("How many runs.")] = 256,
    key: Annotated[int, option("The random key.")] = 0,
    out: Annotated[Path | None, option("A folder for the table and plot.", "DIR")] = None,
) -> None:
    """Play learners on a table of real results."""
    given = locals()
    with plain_errors():
        from jaxsleep.studies.catalog import parse_entry

        wanted = inspect.signature(js.read_table).parameters
        table = js.read_table(file, **{name: given[name] for name in wanted if given.get(name) is not None})
        typer.echo(f"{table}\n")
        learners = [parse_entry(text) for text in learner or ["Uniform", "Level", "HATT"]]
        adversary = {"kind": table, "label": file.name}
        study = js.Study(learners=learners, adversaries=[adversary], rounds=rounds, seeds=seeds, key=key)
        typer.echo(js.run_study(study, out))


@app.command("list")
def list_kinds() -> None:
    """List the learners and adversaries, with their fields."""
    from jaxsleep.studies import catalog

    for role in catalog.BASES:
        typer.echo(f"{role.capitalize()} kinds")
        for name, kind in catalog.built_in(role).items():
            fields = ", ".join(catalog.fields_of(kind))
            typer.echo(f"  {name}({fields})\n      {str(kind.__doc__).splitlines()[0]}")
