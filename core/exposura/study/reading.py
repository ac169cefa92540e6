"""Reading a table from a file."""

import csv
import re
from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import InputError
from . import formats

# Not pandas' own list, which would take a level called "None" for a gap.
GAPS = ["", "NA", "NaN", "nan", "N/A", "n/a", "#N/A", "NULL", "."]


def read_table(
    path: str | Path,
    *,
    separator: str | None = None,
    decimal: str = ".",
    thousands: str | None = None,
    encoding: str | None = None,
    skip: int = 0,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read a spreadsheet, a Parquet, SAS, Stata or SPSS file by its ending, or else delimited text.

    In text and spreadsheets the first line, after `skip` lines of titles, names the columns.
    Commas, semicolons, tabs and bars are recognised as separators.
    """
    path = Path(path)
    suffix, options = path.suffix.lower(), {"decimal": decimal, "thousands": thousands}
    shared: Any = {"skiprows": skip, "na_values": GAPS, "keep_default_na": False, **options}
    try:
        path.open("rb").close()
        if suffix in formats.SPREADSHEETS:
            table, names = formats.read_spreadsheet(path, sheet, **shared)
        elif suffix in (formats.PARQUET, *formats.PACKAGES):
            table = formats.read_typed(path, encoding)
            names = list(map(str, table.columns))
        else:
            table, names = _read_text(path, separator, encoding or "utf-8-sig", shared)
    except InputError:
        raise
    except Exception as error:  # each library has errors of its own
        cause = getattr(error, "strerror", None) or f"it is no sound {suffix} file ({error})"
        raise InputError(f"Cannot read {path}: {cause}.") from None
    return _tidy(table, [name.strip() for name in names], path, decimal)


def _read_text(
    path: Path, separator: str | None, encoding: str, options: dict[str, Any]
) -> tuple[pd.DataFrame, list[str]]:
    """The table, and the names in its first line as they are written."""
    try:
        with open(path, encoding=encoding, newline="") as file:
            *_, header, first = (file.readline() for _ in range(options["skiprows"] + 2))
        separator = separator or csv.Sniffer().sniff(header, ",;\t|").delimiter
        table = pd.read_csv(
            path,
            sep=separator,
            encoding=encoding,
            skipinitialspace=True,
            low_memory=False,
            **options,
        )
        names, cells = (
            next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            for line in (header, first)
        )
    except (UnicodeError, LookupError):
        raise InputError(
            f"{path} is not {encoding} text. Save it as CSV (UTF-8), or set `encoding`, "
            'for instance to "cp1252" or "utf-16".'
        ) from None
    except (csv.Error, TypeError, ValueError) as error:
        raise InputError(
            f"{path} does not read as a table ({str(error).strip()}). Its first line must name the "
            "columns: set `skip` to pass over title lines, or `separator` to say what divides them."
        ) from None
    if len(cells) > len(names) and not cells[-1]:  # pandas would take column one for row names
        raise InputError(f"The rows of {path} end in a separator that its first line lacks.")
    return table, names


def _with_points(words: pd.Series, decimal: str) -> pd.Series:
    """Numbers stay text beside a "<0,05" or a stray word, and so keep their decimal mark."""
    numbers = words.str.fullmatch(rf"[<≤]?\s*[-+]?\d*{re.escape(decimal)}?\d+", na=False)
    mostly = 2 * numbers.sum() > words.count()
    return words.mask(numbers & mostly, words.str.replace(decimal, "."))


def _tidy(table: pd.DataFrame, names: list[str], path: Path, decimal: str) -> pd.DataFrame:
    """Undo pandas' renaming of repeated names, and drop stray spaces and empty lines."""
    names = names + [""] * (table.shape[1] - len(names))
    filled = [name for name, used in zip(names, table.notna().any(), strict=False) if used]
    if filled and 2 * filled.count("") >= len(filled):
        raise InputError(
            f"The first line of {path} names few of its columns. Set `skip` to pass over titles."
        )
    table.columns = pd.Index([name or old for name, old in zip(names, table.columns, strict=True)])
    for position, (_, column) in enumerate(table.items()):
        if pd.api.types.infer_dtype(column) == "string":
            stripped = column.str.strip()
            stripped = _with_points(stripped, decimal) if decimal != "." else stripped
            table.isetitem(position, stripped.mask(stripped.isin(GAPS)).array)
    return table.dropna(how="all")
