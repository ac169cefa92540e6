"""Writing tables and figures into a folder."""

import re
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from ..errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FORMULA = re.compile(r"(?![-+]?[\d.]+\Z)[\s]*[=+\-@]|[\t\r]")


def prepare(folder: Path) -> None:
    """Make sure that a folder can be written to, before hours are spent on what goes into it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"Cannot write to the folder {folder}: {error.strerror}.") from None


def write(
    folder: Path,
    tables: Mapping[str, pd.DataFrame],
    figures: Mapping[str, "Figure"],
    notes: Sequence[str],
) -> None:
    """Write everything aside first, so that a failure leaves earlier output as it was."""
    prepare(folder)
    with tempfile.TemporaryDirectory(dir=folder, prefix=".writing-") as name:
        aside = Path(name)
        for name, table in tables.items():
            _as_text(table).to_csv(aside / f"{name}.csv", index=False)
        for name, figure in figures.items():
            figure.savefig(aside / f"{name}.png", dpi=200)
        (aside / "notes.txt").write_text("".join(f"{note}\n" for note in notes), encoding="utf-8")
        for file in aside.iterdir():
            file.replace(folder / file.name)


def _as_text(table: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""

    def guard(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value

    words = table.select_dtypes(exclude=["number", "bool"]).astype(object)
    safe = table.copy()
    for name, values in words.items():
        safe[name] = values.map({value: guard(value) for value in values.unique()})
    return safe.rename(columns=guard)
