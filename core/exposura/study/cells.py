"""From the cells of a file's column to gaps, numbers and words."""

import re
from typing import NamedTuple

import pandas as pd
from pandas.api.extensions import ExtensionArray

from ..errors import InputError
from .columns import SPACES

# Not pandas' own list, which would take a level called "None" for a gap.
GAPS = ["", "NA", "NaN", "nan", "N/A", "n/a", "#N/A", "NULL", "."]
TRUTHS = {
    spell(str(truth)): truth for truth in (True, False) for spell in (str, str.upper, str.lower)
}
EXACT = 2**53  # floats hold every whole number below it
SIGNS = rf"(?:[<≤]=?)?[{SPACES}]*[-+]?"


class Marks(NamedTuple):
    decimal: str
    thousands: str | None


def tidy_cells(column: pd.Series, marks: Marks, typed: bool) -> ExtensionArray:
    """Each different cell is looked at once. The text of a `typed` file stays text."""
    if pd.api.types.infer_dtype(column) != "string" and not any(isinstance(c, str) for c in column):
        return column.array
    codes, distinct = pd.factorize(column)
    cells = _tidy_words(pd.Series(distinct, name=column.name), marks)
    return (cells if typed else _as_values(cells)).array.take(codes, allow_fill=True)


def _tidy_words(cells: pd.Series, marks: Marks) -> pd.Series:
    """Among a spreadsheet's numbers, text that spells one of them becomes that number."""
    only_text = pd.api.types.infer_dtype(cells) == "string"
    text = cells.notna() if only_text else cells.map(type).isin([str])
    words = cells[text].str.strip()
    composed = words.str.normalize("NFC")
    if not composed.equals(words):  # an accent can be encoded in two ways
        words = words.mask(composed.isin(words), composed)
    words = words.mask(words.isin(GAPS))
    if marks != (".", None):
        words = _with_points(words, marks, others=int((~text).sum()))
    if only_text:
        return words.infer_objects()
    numbers = {str(cell): cell for cell in cells[~text]}
    return cells.mask(text, pd.Series([numbers.get(w, w) for w in words], words.index, object))


def _with_points(words: pd.Series, marks: Marks, others: int) -> pd.Series:
    """Respell numbers, also as in "<0,05", unless they and the `others` are few among words."""
    mark = marks.thousands or ("," if marks.decimal == "." else ".")
    mark = f"[{SPACES}]" if mark in SPACES else re.escape(mark)
    grouped = rf"[1-9]\d{{0,2}}(?:{mark}\d{{2,3}})*{mark}\d{{3}}"
    rest = rf"(?:{re.escape(marks.decimal)}\d*)?(?:[eE][-+]?\d+)?"
    numbers = words.str.fullmatch(rf"{SIGNS}(?:{grouped}|\d*){rest}", na=False)
    if 2 * (numbers.sum() + others) <= words.count() + others:
        return words
    marked = words.str.contains(rf"\d{mark}\d", na=False)
    if not marks.thousands:
        if marked.any() and numbers[marked].all():
            raise InputError(
                f"Column {words.name!r} has {words[marked].iloc[0]!r}, although the decimal mark "
                f'is {marks.decimal!r}. If the point divides thousands, set `thousands = "."`.'
            )
        numbers &= ~marked
    return words.mask(
        numbers, words.str.replace(mark, "", regex=True).str.replace(marks.decimal, ".")
    )


def _as_values(cells: pd.Series) -> pd.Series:
    """Numbers or truths, unless that would merge identifiers such as 1.1 and 1.10, or 01 and 1."""
    seen = cells.dropna()
    if len(seen) and seen.iloc[0] in TRUTHS and seen.isin(TRUTHS).all():
        return cells.map(TRUTHS)
    try:
        numbers = pd.to_numeric(cells)
    except (TypeError, ValueError):
        return cells
    floats = numbers.astype(float).dropna()
    if floats.abs().max() >= EXACT and seen.astype(str).str.fullmatch(r"\d+").all():
        return cells
    alike = floats.index[floats.duplicated(keep=False)]
    spellings = cells[alike].astype(str).str.replace(r"\.0*$", "", regex=True)  # 1.0 is 1
    return numbers if spellings.nunique() == floats[alike].nunique() else cells
