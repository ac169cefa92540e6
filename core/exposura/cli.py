"""The `exposura` command."""

import io
import os
import signal
import sys
import tempfile
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, Literal

import cyclopts
from rich import box
from rich.console import Console
from rich.table import Table

from . import demos, registry
from .errors import InputError, listing
from .report import files
from .report.base import Report
from .report.methods import summary_of
from .runner.config import Config, read_config
from .runner.starter import starter
from .saving.loading import load
from .study import read_table

Columns = Annotated[tuple[str, ...], cyclopts.Parameter(consume_multiple=True, negative=())]
OWN_TABLES = ("results", "columns", "effects")

app = cyclopts.App(
    name="exposura",
    help="Causal inference when several exposures act together.",
    version=lambda: version("exposura"),
    suppress_keyboard_interrupt=False,
    result_action="return_value",
)


def _console(stderr: bool = False) -> Console:
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 120
    return console


@app.command
def run(
    config: Path,
    *,
    out: Path | None = None,
    seed: int | None = None,
    n_jobs: int | None = None,
    scheduler: str | None = None,
    fit: Path | None = None,
    figures: Literal["png", "pdf", "svg"] = "png",
    save_rows: bool = False,
    quiet: bool = False,
) -> None:
    """Run the analysis in a TOML file. Print its estimates, and write its report, tables and fit.

    Args:
        config: The TOML file.
        out: The folder to write to. By default, NAME-results beside NAME.toml.
        seed: Overrides the file's seed.
        n_jobs: Overrides the file's number of workers.
        scheduler: The address of a Dask scheduler to run on.
        fit: Put the file's estimands to this saved fit, instead of fitting its model.
        figures: Their format.
        save_rows: Let the saved fit hold the data and the tables of rows.
        quiet: Show no progress.
    """
    asked, folder = read_config(config), out or config.with_name(f"{config.stem}-results")
    if asked.data.resolve() in [(folder / f"{name}.csv").resolve() for name in OWN_TABLES]:
        raise InputError(
            f"The results would replace the data in {asked.data}. Choose another --out."
        )
    files.prepare(folder)
    given = {"seed": seed, "n_jobs": n_jobs, "scheduler": scheduler}
    options = {**asked.options, **{key: value for key, value in given.items() if value is not None}}
    result = None
    try:
        if fit is None:
            result = asked.analysis.run(asked.study, **options, progress=not quiet)
        else:
            result = _ask_again(fit, asked, options, not quiet)
        _console().print(result)
        result.write(folder, figures)
        if fit is None:
            result.save(folder / "fit.exposura", save_rows)
    except BaseException as error:
        if fit is None and (finished := result or getattr(error, "finished", None)):
            finished.save(kept := folder / "kept.exposura", save_rows)
            _console(stderr=True).print(f"The fit is kept. Go on with --fit {kept}", soft_wrap=True)
        raise
    _console().print(f"\nWritten to {folder}; start with report.html", soft_wrap=True)


def _ask_again(path: Path, asked: Config, options: dict[str, Any], progress: bool) -> Report:
    saved = load(path, asked.study, n_jobs=options.get("n_jobs", -1), progress=progress)
    if not hasattr(saved, "estimate"):
        raise InputError(f"{path} is a comparison of several fits.")
    fit, analysis = next(iter(saved.parts.values()), saved).fit, asked.analysis
    had = {"level": saved.level, "seed": saved.seed, "by": getattr(saved, "by", None)}
    had |= {"imputations": fit.imputations} if fit.source.incomplete else {}
    other = [key for key, value in had.items() if ({"by": None} | options).get(key, value) != value]
    given = {role: one for role, one in analysis.components().items() if getattr(analysis, role)}
    other += [role for role, one in given.items() if repr(fit.components.get(role)) != repr(one)]
    if other:
        raise InputError(f"{path} was fitted with another {listing(other)}. Leave out --fit.")
    return saved.estimate(*asked.analysis.estimands)


@app.command
def init(
    data: Path,
    *,
    out: Path | None = None,
    outcome: str | None = None,
    exposures: Columns = (),
    covariates: Columns = (),
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    skip: int | None = None,
    sheet: str | None = None,
) -> None:
    """Write a starter TOML file for a data file, with its columns listed.

    Args:
        data: The data file.
        out: The file to write. By default, NAME.toml beside the data.
        outcome: Its column.
        exposures: Their columns.
        covariates: Their columns.
        separator: What divides the columns of a text file.
        decimal: The decimal mark.
        encoding: Of the text, if that is not UTF-8.
        skip: Lines of titles above the columns' names.
        sheet: Which sheet of a spreadsheet.
    """
    config = out or data.with_suffix(".toml")
    if config.exists():
        raise InputError(f"{config} exists. Choose another --out.")
    given = {"separator": separator, "decimal": decimal, "encoding": encoding}
    read: Any = {k: v for k, v in (given | {"skip": skip, "sheet": sheet}).items() if v is not None}
    table = read_table(data, **read)
    relative = Path(os.path.relpath(data.resolve(), config.resolve().parent)).as_posix()
    text = starter(table, relative, read, outcome, exposures, covariates)
    files.prepare(config.parent)
    config.write_text(text, encoding="utf-8")
    _console().print(f"Written to {config}. Check it, and `exposura run` it.", soft_wrap=True)


@app.command
def demo(name: str = "mixture", *, out: Path | None = None) -> None:
    """Run an example analysis.

    Args:
        name: mixture (simulated); or metals, smoking, diet, limits or diabetes, on NHANES data
            from the extra `examples`.
        out: Keep its data, config file and results in this folder. By default, a temporary one.
    """
    example = demos.find(name)
    folder = out or Path(tempfile.mkdtemp(prefix="exposura-demo-"))
    _console().print(f"{example.story}\n")
    run(example.write(folder), out=folder)


@app.command
def plugins() -> None:
    """List the installed components, and any plugin that failed to load."""
    table = Table("kind", "name", "plugin", "what it is", box=box.SIMPLE_HEAD)
    for column in table.columns[:3]:
        column.no_wrap = True
    for kind, entries in registry.installed().entries.items():
        for name, entry in sorted(entries.items()):
            table.add_row(kind, name, entry.plugin, summary_of(entry.component))
    _console().print(table)
    for problem in registry.installed().problems:
        _console().print(problem, style="red", soft_wrap=True)


def main(arguments: Sequence[str] | None = None) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # as a job's time limit sends
    if isinstance(sys.stdout, io.TextIOWrapper):  # a log may not be able to hold "≤" or a name
        sys.stdout.reconfigure(errors="replace")
    try:
        app(arguments)
    except InputError as error:
        _console(stderr=True).print(f"Error: {error}", style="red", soft_wrap=True)
        sys.exit(1)
    except KeyboardInterrupt:
        _console(stderr=True).print("Interrupted.")
        sys.exit(130)
