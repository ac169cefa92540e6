"""Files that released versions saved must open, whole. They are never written again.

Each `NAME-FORMAT.exposura` in tests/files was fitted to table.csv as `prepared` gives it.
predictions.csv holds what each predicted for the first three rows, a little moved.
"""

from pathlib import Path

import pandas as pd
import pytest

import exposura as ex

FILES = Path(__file__).parents[1] / "files"
EXPECTED = pd.read_csv(FILES / "predictions.csv")


def prepared():
    table = ex.read_table(FILES / "table.csv")
    more = {f"c{k}": table["a"] + table["b"].sample(frac=1, random_state=k).values for k in (1, 2)}
    arms = pd.cut(table["a"], [-9, -0.4, 0.4, 9], labels=["low", "mid", "high"])
    design = {"w": 1 + table.index % 3 + 3 * (table["group"] == "north"), "site": table.index % 8}
    return table.assign(**more, **design, arm=arms, event=table["y"] > 0.5)


@pytest.mark.parametrize("name", EXPECTED["file"].unique())
def test_it_opens_whole(name):
    alone, table = ex.load(FILES / name), prepared()
    assert not any("cannot be" in note or "not at hand" in note for note in alone.notes)
    assert alone.table["estimate"].notna().any() and repr(alone)
    assert all(alone.figure(figure).axes for figure in alone.figures)
    first = next(iter(alone.parts.values()), alone)
    predicted = first.predict(table[:3].assign(x=0.25))["estimate"]
    assert list(predicted) == pytest.approx(list(EXPECTED.query("file == @name")["estimate"]), 1e-4)
    whole = ex.load(FILES / name, table, progress=False)
    whole = next(iter(whole.parts.values()), whole)
    assert not whole.lacking and len(whole.estimate(whole.estimands[0]).table)
