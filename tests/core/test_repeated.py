import numpy as np
import pandas as pd
import pytest

import exposura as ex
from exposura.cli import main
from exposura_plugins.effects import AverageEffect
from helpers import agrees, linear_table, row, write_config


def years():
    """The effect of a is 2 + x in 2001, and 2 + b in 2002."""
    parts = {2001: "x", 2002: "b"}
    tables = [linear_table(seed=year, noise=0.1).assign(year=year) for year in parts]
    for table, modifier in zip(tables, parts.values(), strict=True):
        table["y"] += table["a"] * table[modifier]
    return pd.concat([*tables, linear_table(3)], ignore_index=True)


def test_each_level_is_its_own_analysis_and_importance_is_averaged():
    study = ex.Study(years(), "y", "a", ["x", "b", "year"])
    model, unit = {"use": "glm", "modifiers": ["x", "b"]}, AverageEffect(ex.Set(1), ex.Set(0))
    result = ex.Analysis(model=model, estimands=unit).run(study, by="year", seed=1)
    assert agrees(row(result, subgroup="year = 2002"), 2, 0.1)
    assert (
        len(result.levels[2001].fit.study) == 500 and "Dropped 3 rows without year." in result.notes
    )
    importance = result.estimate("heterogeneity_importance")
    shares = importance.table.pivot(index="subgroup", columns="variable", values="estimate")
    expected = [[0.5, 0.5], [1, 0], [0, 1]]
    assert shares[["x", "b"]].to_numpy() == pytest.approx(np.array(expected), abs=0.05)
    drawn = importance.figure("heterogeneity_importance_heat_map").axes[0].images[0].get_array()
    assert drawn.data == pytest.approx(shares[["x", "b"]][1:].T.to_numpy())


@pytest.mark.parametrize(
    ("by", "message"),
    [("yaer", "Did you mean 'year'"), ("x", "1,003"), ("a", "cannot be"), ("few", "few = True")],
)
def test_a_bad_column_is_refused_before_any_fit(by, message):
    study = ex.Study(years().assign(few=lambda t: t.index < 4), "y", "a")
    with pytest.raises(ex.InputError, match=message):
        ex.Analysis(model={"use": "bart", "draws": 10**9}).run(study, by=by)


def test_from_a_config_file(tmp_path):
    main(["run", write_config(tmp_path, years(), "by = 'year'\nmodel = 'glm'")])
    assert len(pd.read_csv(tmp_path / "a-results" / "results.csv")) == 2
    assert (tmp_path / "a-results" / "effects.png").exists()
    assert (tmp_path / "a-results" / "year_2001" / "results.csv").exists()


def test_a_measurement_stays_one_where_a_level_has_only_two_values():
    table = years().assign(y=lambda t: np.where(t["year"] == 2001, 3.0 * (t["y"] > 0), t["y"]))
    assert not ex.Study(table, "y", "a").split("year")[2001].binary
