import numpy as np
import pandas as pd
import pytest

import exposura as ex
from exposura.support import Support


@pytest.mark.parametrize("count", [2, 5, 25])
def test_twins_are_told_apart_among_any_number_of_exposures(count):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(2000, count + 1))).add_prefix("w")
    table["w2"] = 0.98 * table["w1"] + 0.2 * table["w2"]
    study = ex.Study(table, "w0", table.columns[1:])
    support, middle = Support(study), ex.Quantile(0.5)
    apart = middle & ex.Quantile({"w1": 0.75, "w2": 0.25})
    assert not support.contains(apart.apply(table[:1], study)).item()
    assert support.contains(ex.Quantile(0.75).apply(table[:1], study)).item()
    assert support.contains(table).mean() > 0.96


def test_levels_gaps_and_ranges():
    rng = np.random.default_rng(0)
    smokes = rng.integers(2, size=1000)
    table = pd.DataFrame(
        {"smokes": smokes, "cotinine": rng.normal(10 * smokes), "y": rng.random(1000)}
    )
    points = pd.DataFrame({"smokes": [0.0, 1, 0, 1, 1], "cotinine": [0, 10, 10, 5, 20]})
    inside = Support(ex.Study(table, "y", ["smokes", "cotinine"])).contains(points)
    assert inside.tolist() == [True, True, False, False, False]
