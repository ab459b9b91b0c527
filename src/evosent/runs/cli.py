"""The `evosent` command. Each command imports what it needs, so that `--help` is instant."""

import shutil
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from evosent.errors import InputError

app = typer.Typer(
    help="Four published sentiment methods, rebuilt as notebooks.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)


class _PairedParameters(TyperCommand):
    """Typer has no repeatable option of two values, so `-p NAME VALUE` becomes `-p NAME=VALUE` before parsing."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        joined: list[str] = []
        for argument in args:
            if len(joined) > 1 and joined[-2] in ("-p", "--parameter") and "=" not in joined[-1]:
                joined[-1] += f"={argument}"
            else:
                joined.append(argument)
        return super().parse_args(ctx, joined)


def _say(message: str) -> None:
    typer.echo(message, err=True)


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # as when `head` has read enough, which typer ends quietly
        raise
    except (InputError, OSError, MemoryError) as error:
        _say(f"Error: {error}")
        raise typer.Exit(2) from None
    except KeyboardInterrupt:
        _say("Stopped. Finished work is kept.")
        raise typer.Exit(130) from None


def _pairs(arguments: list[str] | None, form: str) -> dict[str, str]:
    for argument in arguments or []:
        if "=" not in argument:
            raise InputError(f"'{argument}' has no value. Write {form}.")
    return dict(argument.split("=", 1) for argument in arguments or [])


@app.command(cls=_PairedParameters)
def run(
    targets: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PROFILE | FILE.yaml]...", help="demo, quick, full, paper, PROFILE/NOTEBOOK or a parameter file."
        ),
    ] = None,
    parameter: Annotated[
        list[str] | None, typer.Option("-p", "--parameter", metavar="NAME VALUE", help="Set a parameter.")
    ] = None,
    sweep: Annotated[
        list[str] | None, typer.Option(metavar="NAME=A,B", help="Run every combination of these values.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where runs and their index go.", show_default="outputs/runs")
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", help="Workers within a notebook.", show_default="all cores")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Send the work to this Dask scheduler.")
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="List the runs and check their parameters.")] = False,
) -> None:
    """Run notebooks, render their reports, and write an index over them. Running again resumes."""
    from evosent.runs.folder import runs_folder
    from evosent.runs.plan import default_profile, plan

    with _plain_errors():
        overrides: dict[str, Any] = _pairs(parameter, "-p NAME VALUE")
        overrides |= {name: value for name, value in (("jobs", jobs), ("scheduler", scheduler)) if value is not None}
        sweeps = {name: values.split(",") for name, values in _pairs(sweep, "--sweep NAME=A,B").items()}
        if not targets:
            plan(["quick"], overrides, sweeps)  # a mistake should not wait for a download
            profile, reason = default_profile(fetch=not dry_run)
            _say(f"Running the {profile} profile: {reason}")
            targets = [profile]
        planned = plan(targets, overrides, sweeps)
        for job in planned:
            if job.problem:
                _say(f"Error in {job.label}: {job.problem}")
            elif dry_run:
                values = ", ".join(f"{name}={value}" for name, value in job.values.items())
                typer.echo(f"{job.label}: {values or 'defaults'}")
        problems = [bool(job.problem) for job in planned]
        if dry_run or all(problems):
            raise typer.Exit(2 * any(problems))
        from evosent.runs.batch import run_batch

        signal.signal(signal.SIGTERM, signal.default_int_handler)  # a job scheduler's stop is a Ctrl-C
        raise typer.Exit(1 if run_batch(planned, out or runs_folder(), _say) else 0)


RunFolder = Annotated[Path, typer.Argument(help="A finished run: its folder, or its name under outputs/runs.")]
TextColumn = Annotated[str, typer.Option(help="The column to classify, where several could be meant.")]
Sheet = Annotated[str, typer.Option(help="The sheet of a workbook that has several.")]
Encoding = Annotated[str, typer.Option(help="The input's encoding, such as cp1256.")]
Trust = Annotated[list[str] | None, typer.Option(metavar="MODULE.CLASS", help="Load and run this code of your own.")]


@app.command()
def predict(
    run_folder: RunFolder,
    source: Annotated[
        str,
        typer.Argument(
            metavar="INPUT", help="A table, a text file, a photo, a folder of photos, or - for standard input."
        ),
    ],
    output: Annotated[
        Path | None, typer.Option("-o", "--output", help="A .csv, .tsv or .xlsx file.", show_default="standard output")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the output if it exists.")] = False,
    explain: Annotated[
        bool, typer.Option("--explain", help="Add the words that decided each text, or draw on copies of photos.")
    ] = False,
    cropped: Annotated[bool, typer.Option("--cropped", help="Take each photo to be one face.")] = False,
    text_column: TextColumn = "",
    sheet: Sheet = "",
    encoding: Encoding = "",
    trust: Trust = None,
) -> None:
    """Classify texts or photos with a run's saved model, adding `predicted`, `confidence` and `note` to each row."""
    from evosent.runs.predictions_file import write_predictions

    options = {"text_column": text_column, "sheet": sheet, "encoding": encoding, "explain": explain, "cropped": cropped}
    with _plain_errors():
        write_predictions(run_folder, source, output, overwrite=overwrite, trust=trust or (), **options)


@app.command()
def evaluate(
    run_folder: RunFolder,
    source: Annotated[
        str, typer.Argument(metavar="FILE", help="Labelled rows: a table, a folder or a dataset's name.")
    ],
    text_column: TextColumn = "",
    label_column: Annotated[str, typer.Option(help="The column of labels, where several could be meant.")] = "",
    labels: Annotated[str, typer.Option(help='Such as "1..4=negative,7..10=positive".', show_default="the run's")] = "",
    split_column: Annotated[str, typer.Option(help="Score only the rows that this column marks as test.")] = "",
    sheet: Sheet = "",
    encoding: Encoding = "",
    trust: Trust = None,
) -> None:
    """Score a run's saved model on labelled rows."""
    from evosent.runs.evaluate import evaluate

    options = {"text_column": text_column, "label_column": label_column, "split_column": split_column, "labels": labels}
    with _plain_errors():
        typer.echo(evaluate(run_folder, source, trust=trust or (), sheet=sheet, encoding=encoding, **options))


@app.command()
def data(
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="Datasets to download.")] = None,
) -> None:
    """List the datasets, or download the named ones."""
    from rich import print as show
    from rich.table import Table

    from evosent.data import CATALOGUE, data_folder, download, is_present

    with _plain_errors():
        for name in [name for name in names or [] if not is_present(name)]:
            download(name)
    if names:
        _say(f"In {data_folder()}: {', '.join(names)}")
        return
    table = Table("name", "at hand", "what it is", box=None, caption=f"Data folder: {data_folder()}")
    table.columns[0].no_wrap = True
    for name, entry in CATALOGUE.items():
        table.add_row(name, "yes" if is_present(name) else "no", entry.description)
    show(table)


@app.command()
def init(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Copy the notebooks and parameter files into DIR, to edit and run there."""
    from evosent.runs.notebook import shipped_project

    with _plain_errors():
        for part in ("notebooks", "params"):
            if (folder / part).exists():
                raise InputError(f"{folder / part} already exists. Choose another folder.")
        for part in ("notebooks", "params"):
            shutil.copytree(shipped_project() / part, folder / part, ignore=shutil.ignore_patterns(".*"))
    _say(f"Copied into {folder.resolve()}. There, run 'jupyter lab' or 'evosent run'.")


@app.command()
def publish(
    runs: Annotated[Path, typer.Argument(help="A folder of finished runs.")],
    to: Annotated[Path, typer.Option(help="The folder that gets reports/ and README.md.")] = Path("outputs"),
) -> None:
    """Copy each notebook's newest report and scores under a stable name, with an index and a Markdown summary."""
    from evosent.runs.publish import publish_runs

    with _plain_errors():
        _say(f"Published {', '.join(publish_runs(runs, to))} in {to / 'reports'}")
