"""Spreadsheets and the files of statistical packages, each read by a library of its own."""

from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import InputError, listing, require_known, require_package

SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods")
PACKAGES = {".xpt": "xport", ".sas7bdat": "sas7bdat", ".dta": "dta", ".sav": "sav", ".zsav": "sav"}
PARQUET = ".parquet"


def _library(name: str, path: Path) -> Any:
    return require_package(name, "files", f"Reading {path.name}")


def read_spreadsheet(
    path: Path, sheet: str | None, **options: Any
) -> tuple[pd.DataFrame, list[str]]:
    """The table, and the names in its first row as they are written."""
    _library("python_calamine", path)
    with pd.ExcelFile(path, engine="calamine") as book:
        starts = pd.read_excel(book, None, header=None, nrows=50)
        filled = [name for name, start in starts.items() if start.size]
        if sheet is None and len(filled) != 1:
            raise InputError(f"Which sheet of {path}? Set `sheet` to one of: {listing(filled)}.")
        require_known([sheet or filled[0]], filled, "sheet")
        name, skip = sheet or filled[0], options["skiprows"]
        first = pd.read_excel(
            book, name, header=None, skiprows=skip, nrows=1, dtype=str, na_filter=False
        )
        table = pd.read_excel(book, name, dtype=object, **options)  # or "01" would become 1
        return table.infer_objects(), first.fillna("").to_numpy().ravel().tolist()


def read_typed(path: Path, encoding: str | None) -> pd.DataFrame:
    """Labelled values become their labels, so a label among plain numbers shows as a stray word."""
    if (suffix := path.suffix.lower()) == PARQUET:
        _library("pyarrow", path)
        return pd.read_parquet(path)
    read = getattr(_library("pyreadstat", path), f"read_{PACKAGES[suffix]}")
    labelled = {"apply_value_formats": True, "formats_as_category": False}
    return read(path, encoding=encoding, **({} if suffix in (".xpt", ".sas7bdat") else labelled))[0]
