"""Reading a table from a file."""

import csv
from pathlib import Path

import pandas as pd

from ..errors import InputError

# Not pandas' own list, which would take a level called "None" for a gap.
GAPS = ["", "NA", "NaN", "nan", "N/A", "n/a", "#N/A", "NULL", "."]


def read_table(
    path: str | Path,
    *,
    separator: str | None = None,
    decimal: str = ".",
    thousands: str | None = None,
    encoding: str = "utf-8-sig",
    skip: int = 0,
) -> pd.DataFrame:
    """Read delimited text whose first line, after `skip` lines of titles, names the columns.

    Commas, semicolons, tabs and bars are recognised as separators.
    """
    try:
        with open(path, encoding=encoding, newline="") as file:
            *_, header, first = (file.readline() for _ in range(skip + 2))
        separator = separator or csv.Sniffer().sniff(header, ",;\t|").delimiter
        table = pd.read_csv(
            path,
            sep=separator,
            decimal=decimal,
            thousands=thousands,
            encoding=encoding,
            skiprows=skip,
            na_values=GAPS,
            keep_default_na=False,
            skipinitialspace=True,
            low_memory=False,
        )
        names, cells = (
            next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            for line in (header, first)
        )
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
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
    return _tidy(table, [name.strip() for name in names], path)


def _tidy(table: pd.DataFrame, names: list[str], path: str | Path) -> pd.DataFrame:
    """Undo pandas' renaming of repeated names, and drop stray spaces and empty lines."""
    filled = [name for name, used in zip(names, table.notna().any(), strict=False) if used]
    if filled and 2 * filled.count("") >= len(filled):
        raise InputError(
            f"The first line of {path} names few of its columns. Set `skip` to pass over titles."
        )
    table.columns = pd.Index([name or old for name, old in zip(names, table.columns, strict=True)])
    for position, (_, column) in enumerate(table.items()):
        if pd.api.types.infer_dtype(column) == "string":
            stripped = column.str.strip()
            table.isetitem(position, stripped.mask(stripped.isin(GAPS)).array)
    return table.dropna(how="all")
