"""Results as text."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from rich import box
from rich.console import Console, Group, RenderableType
from rich.table import Table
from rich.text import Text


def render(results: pd.DataFrame, notes: Sequence[str], level: float) -> RenderableType:
    """A small table for each contrast. Everything is `Text`, so users' words are never markup."""
    parts: list[RenderableType] = [Text(note, "dim") for note in notes]
    keys = ["label", "intervention", "reference"]
    for (label, intervention, reference), rows in results.groupby(keys, sort=False):
        parts += [Text(), Text(str(label), "bold")]
        for heading, words in (("intervention", intervention), ("reference", reference)):
            parts += [Text(f"  {heading}: {words}")] if words else []
        parts.append(_table(rows, level))
        parts += [Text(f"  {note}", "yellow") for note in rows["note"].unique() if note]
    return Group(*parts)


def _table(rows: pd.DataFrame, level: float) -> Table:
    about = [name for name in ("subgroup", "variable", "scale") if (rows[name] != "").any()]
    sampled = rows["ess"].notna().any()
    table = Table(box=box.SIMPLE_HEAD, show_edge=False)
    for name in about:
        table.add_column(name, overflow="fold")
    for name in ["estimate", f"{100 * level:g}% interval", *["R-hat", "ESS"] * bool(sampled)]:
        table.add_column(name, justify="right", no_wrap=True)
    table.add_column("", style="bold red", overflow="fold")
    for row in rows.to_dict("records"):
        cells = [row[name] for name in about] + _numbers(row)
        cells += [f"{row['rhat']:.3f}", f"{row['ess']:.0f}"] if sampled else []
        marks = ["not converged"] * (not row["converged"]) + ["outside data"] * (
            not row["supported"]
        )
        table.add_row(*map(Text, [*cells, ", ".join(marks)]))
    return table


def _numbers(row: dict[Any, Any]) -> list[str]:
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
