"""Reading a table from a file."""

import csv
import re
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from . import formats
from .cells import EXACT, GAPS, Marks, tidy_cells

ONLY_GAPS: dict[str, Any] = {"na_values": GAPS, "keep_default_na": False}
FIRST_ROWS = 200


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
    suffix, marks = path.suffix.lower(), Marks(decimal, thousands)
    if decimal == thousands:
        raise InputError(f"`decimal` and `thousands` must differ, but both are {decimal!r}.")
    typed = suffix in (formats.PARQUET, *formats.PACKAGES)
    try:
        path.open("rb").close()
        if suffix in formats.SPREADSHEETS:
            table, names = formats.read_spreadsheet(path, sheet, skiprows=skip, **ONLY_GAPS)
        elif typed:
            table = formats.read_typed(path, encoding)
            names = list(map(str, table.columns))
        else:
            table, names = _read_text(path, separator, encoding or "utf-8-sig", skip, marks)
    except InputError:
        raise
    except Exception as error:  # each library has errors of its own
        cause = getattr(error, "strerror", None) or f"it is no sound {suffix} file ({error})"
        raise InputError(f"Cannot read {path}: {cause}.") from None
    return _tidy(table, [name.strip() for name in names], path, marks, typed)


def _read_text(
    path: Path, separator: str | None, encoding: str, skip: int, marks: Marks
) -> tuple[pd.DataFrame, list[str]]:
    """The table, and the names in its first line as they are written."""
    try:
        with open(path, encoding=encoding, newline="") as file:
            lines = list(islice(file, skip, skip + FIRST_ROWS)) or [""]
        separator = separator or csv.Sniffer().sniff(lines[0], ",;\t|").delimiter
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        names = next(rows)
        cells = next((row for row in rows if separator.join(row).strip(" ")), [])
        surplus = len(cells) > len(names)  # pandas would silently take them for row names
        read: Callable[..., Any] = partial(
            pd.read_csv,
            path,
            sep=separator,
            encoding=encoding,
            skiprows=skip + surplus,
            header=None if surplus else 0,
            names=range(max(len(names), len(cells))),
            skipinitialspace=True,
            low_memory=False,
            **marks._asdict(),
            **ONLY_GAPS,
        )
        table = read()
        if merged := _merged(table, read):
            table[merged] = read(usecols=merged, dtype=object)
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
    if surplus:
        table = _without_surplus(table, len(names), lines[rows.line_num - 1], path)
    return table, names


def _merged(table: pd.DataFrame, read: Callable[..., pd.DataFrame]) -> list[int]:
    """The columns where different cells may have become one number, as 1.1 and 1.10 do.

    Only what could be identifiers is read again, and as bytes, which is quickest: numbers that
    repeat, are not negative and have at most four decimals.
    """
    merged, repeated = [], {}
    for position, (_, column) in enumerate(table.items()):
        if column.dtype.kind not in "iuf" or not column.count():
            continue
        numbers = column.to_numpy()
        start = numbers[:FIRST_ROWS]
        if column.dtype.kind == "f" and np.nanmax(numbers) >= EXACT:
            merged.append(position)
        elif not ((start < 0) | (abs(start - start.round(4)) > 0)).any():
            codes, distinct = pd.factorize(numbers)
            if len(distinct) < (codes >= 0).sum():
                repeated[position] = codes
    spelled = read(usecols=list(repeated), dtype="S24") if repeated else pd.DataFrame()
    for position, codes in repeated.items():
        cells = np.asarray(spelled[position], "S24").view("u8").reshape(-1, 3)
        rows = np.zeros(len(codes), int)
        rows[codes] = np.arange(len(codes))  # one for each number, and a last one for gaps
        differ = cells.take(rows[codes], axis=0) != cells
        merged += [position] * bool(differ.any() and differ[codes >= 0].any())
    return sorted(merged)


def _without_surplus(table: pd.DataFrame, named: int, first: str, path: Path) -> pd.DataFrame:
    """Drop the empty cells after trailing separators, or the row numbers that R writes.

    R quotes those, unlike other numbers. Any other cell may belong to a name that was left out.
    """
    width, empty = table.shape[1], table.iloc[:, named:].isna().all(axis=None)
    numbered = width == named + 1 and re.match(r'"\d+"', first) and first.count('"') < 2 * width
    if empty and not numbered:
        return table.iloc[:, :named]
    if numbered and not empty and table[0].is_unique:
        return table.iloc[:, 1:]
    raise InputError(
        f"The first row of {path} has {width} cells, but the line above names {named} columns. "
        "Add the missing name where it belongs (at the start, for row names), or set `skip` to "
        "pass over title lines."
    )


def _tidy(
    table: pd.DataFrame, names: list[str], path: Path, marks: Marks, typed: bool
) -> pd.DataFrame:
    """Name the columns as the file does, and drop stray spaces and empty lines."""
    names = names + [""] * (table.shape[1] - len(names))
    filled = [name for name, used in zip(names, table.notna().any(), strict=False) if used]
    if filled and 2 * filled.count("") >= len(filled):
        raise InputError(
            f"The first line of {path} names few of its columns. Set `skip` to pass over titles."
        )
    table.columns = pd.Index([name or f"Unnamed: {k}" for k, name in enumerate(names)])
    for position, (_, column) in enumerate(table.items()):
        if pd.api.types.infer_dtype(column) in ("string", "mixed", "mixed-integer", "empty"):
            table.isetitem(position, tidy_cells(column, marks, typed))
    return table.dropna(how="all")
