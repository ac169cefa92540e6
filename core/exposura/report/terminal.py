"""Results as text."""

import io
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text

from ..interventions import show

ABOUT, SIDES = ["subgroup", "variable", "scale"], ["intervention", "reference"]
SENTENCE_END = re.compile(r"(?<=\.) (?=[A-Z\d])")
WIDEST_CELL = 50  # longer descriptions of a contrast go above its table


class Cells(NamedTuple):
    """A table of text, whose first `words` columns are not numbers."""

    names: list[str]
    rows: list[list[str]]
    words: int


def render(
    results: pd.DataFrame, notes: Sequence[str], level: float, labels: Mapping[str, str]
) -> RenderableType:
    """A table for each estimand. Everything is `Text`, so users' words are never markup."""
    parts: list[RenderableType] = [Text(note, "dim") for note in notes]
    results = results.assign(variable=[labels.get(name, name) for name in results["variable"]])
    for label, rows in results.groupby("label", sort=False):
        parts += [Text(), Text(str(label), "bold")]
        contrasts = rows.groupby(SIDES, sort=False)
        widest = max(map(len, rows[SIDES].to_numpy().flat))
        if len(contrasts) > 1 and widest <= WIDEST_CELL:
            parts += _block(rows, [*_not_said(rows), *SIDES, "scale"], level)
            continue
        for sides, some in contrasts:
            parts += [
                Text(f"  {name}: {words}")
                for name, words in zip(SIDES, sides, strict=True)
                if words
            ]
            parts += _block(some, ABOUT, level)
    return Group(*parts)


def _not_said(rows: pd.DataFrame) -> list[str]:
    """The columns that add something to the descriptions of the contrasts."""
    named = all(map(str.startswith, rows["intervention"], rows["variable"]))
    return ["subgroup"] if named else ["subgroup", "variable"]


def sentences(notes: pd.Series) -> list[str]:
    """Each once."""
    parts = (part for note in notes.unique() for part in SENTENCE_END.split(note))
    return list(filter(None, dict.fromkeys(parts)))


def _block(rows: pd.DataFrame, about: list[str], level: float) -> list[RenderableType]:
    about = [name for name in about if (rows[name] != "").any()]
    names, lines, words = cells(rows, about, level)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
    for name in names[:words]:
        table.add_column(name, overflow="fold")
    for name in names[words:-1]:
        table.add_column(name, justify="right", no_wrap=True)
    table.add_column("", style="bold red", overflow="fold")
    for line in lines:
        table.add_row(*map(Text, line))
    return [table, *(Text(f"  {note}", "yellow") for note in sentences(rows["note"]))]


def cells(rows: pd.DataFrame, about: list[str], level: float) -> Cells:
    """Headings and lines of text. The last of `about` is the scale: if all share it, a heading."""
    sampled, heading, lines = rows["ess"].notna().any(), "estimate", []
    if rows["scale"].nunique() == 1:
        about, heading = about[:-1], rows["scale"].iloc[0]
    more = list(rows.loc[:, "note":].dropna(axis=1, how="all").columns[1:])
    for row in rows.to_dict("records"):
        line = [row[name] for name in about] + numbers(row)
        line += ["" if np.isnan(row[name]) else show(float(f"{row[name]:.3g}")) for name in more]
        if sampled:
            line += (
                ["", ""] if np.isnan(row["ess"]) else [f"{row['rhat']:.3f}", f"{row['ess']:.0f}"]
            )
        marks = {"not converged": row["converged"], "outside data": row["supported"]}
        lines.append([*line, ", ".join(mark for mark, sound in marks.items() if not sound)])
    mixing = ["R-hat", "ESS"] * bool(sampled)
    names = [*about, heading, f"{100 * level:g}% interval", *more, *mixing, ""]
    return Cells(names, lines, len(about))


def numbers(row: dict[Any, Any]) -> list[str]:
    """The estimate and its interval, to three digits of the interval's width."""
    if np.isnan(row["estimate"]):
        return ["", ""]
    width = row["upper"] - row["lower"]
    digits = 2 - int(np.floor(np.log10(width))) if 0 < width < np.inf else 3
    style = f".{max(digits, 0)}f" if -6 < digits < 9 else ".3g"
    return [f"{row['estimate']:{style}}", f"{row['lower']:{style}} to {row['upper']:{style}}"]


def as_text(renderable: RenderableType) -> str:
    text = io.StringIO()
    Console(file=text, width=110, force_terminal=False, force_jupyter=False).print(renderable)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())
