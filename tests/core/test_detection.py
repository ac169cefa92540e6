import numpy as np
import pandas as pd
import pytest
from scipy import stats

import exposura as ex
from exposura.imputation import impute
from exposura.tobit import draw_below
from helpers import agrees, linear_table, run

UNIT = {"use": "average_effect", "intervention": {"shift": 1}, "reference": "observed"}


def measured(rows=200):
    return linear_table(rows).assign(a=lambda t: np.exp(t["a"]).round(3) + 0.0005)


@pytest.mark.parametrize("shape", [stats.lognorm(1.0), stats.norm(10, 2), stats.norm(-1, 2)])
def test_the_hidden_tail_is_recovered(shape):
    rng = np.random.default_rng(0)
    values, limit = shape.rvs(20_000, rng), shape.ppf(0.3)
    rows, matrix = np.flatnonzero(values < limit), np.ones((len(values), 1))
    given = np.maximum(values, limit), values < limit, matrix, rows, np.full(len(rows), limit)
    drawn = draw_below(*given, 1, rng)
    assert drawn.max() < limit and stats.ks_2samp(drawn[:, 0], values[rows]).statistic < 0.04


def test_the_effect_is_unbiased_where_substitution_is_not():
    table = linear_table(3000, noise=1)
    limit = table["a"].quantile(0.3)  # of a log concentration
    table["a"] = table["a"].mask(table["a"] < limit, limit - np.log(np.sqrt(2)))
    given = {"exposures": "a", "covariates": ["b", "x"]}
    assert not agrees(run(table, "glm", UNIT, **given).table.iloc[0], 2, 0.05)
    result = run(table, "glm", UNIT, **given, detection_limits={"a": limit})
    assert agrees(result.table.iloc[0], 2, 0.05)
    assert any("Detected: a 70.0%" in note for note in result.notes)
    assert result.tables["columns"]["percent_detected"][1] == pytest.approx(70)


def test_every_way_of_writing_them_gives_one_study(tmp_path):
    table = measured().assign(limit=0.5)
    low = table["a"] < 0.5
    typed = table.assign(a=table["a"].astype(str).mask(low, "<0.5"))
    continental = typed.assign(a=typed["a"].str.replace(".", ",").str.replace("<", "< "))
    continental.to_csv(tmp_path / "t.csv", sep=";", decimal=",", index=False)
    ways = [
        (typed, None),
        (ex.read_table(tmp_path / "t.csv", decimal=","), None),
        (table.assign(a=table["a"].mask(low, 0)), {"a": 0.5}),
        (table.assign(a=table["a"].mask(low, 0.5)), {"a": "limit"}),
        (typed.replace("<0.5", "ND"), {"a": 0.5}),
        (typed.replace("<0.5", "<LOD"), {"a": "limit"}),
    ]
    studies = [ex.Study(t, "y", "a", "x", detection_limits=limits) for t, limits in ways]
    for study in studies:
        pd.testing.assert_frame_equal(study.table, studies[0].table)
        assert study.quantile("a", 0.1) == 0.5
        assert study.quantile("a", 0.75) == pytest.approx(table["a"].quantile(0.75))


def test_each_row_is_imputed_below_its_own_limit_beside_gaps():
    table = measured().assign(limit=np.tile([0.3, 1.0], 100))
    low, gaps = (table["a"] < table["limit"]).to_numpy(), np.arange(200) % 7 == 0
    given = table.assign(a=table["a"].mask(low, 0).mask(gaps))
    study = ex.Study(given, "y", "a", "x", detection_limits={"a": "limit"})
    first, second = (one.table for one in impute(study, 2, ex.Context()))
    assert list(first) == ["y", "a", "x"] and (first["a"] > 0).all()
    assert (first["a"] < table["limit"])[low & ~gaps].all()
    assert first["a"][~low & ~gaps].equals(table["a"][~low & ~gaps])
    assert (first["a"] != second["a"])[low & ~gaps].mean() > 0.9


def test_a_quartile_contrast_says_that_it_does_not_move_what_was_rarely_detected():
    table = measured()
    limits = {"a": table["a"].quantile(0.8)}
    result = run(table, "glm", exposures=["a", "b"], detection_limits=limits)
    assert "does not move 'a'" in result.table["note"][0]


def test_bands_are_not_taken_for_limits():
    table = measured().assign(x=np.tile(["<25", "25-30", ">30", "<25"], 50))
    with pytest.raises(ex.InputError, match="under `categorical`"):
        ex.Study(table, "y", "a", "x")
    assert not ex.Study(table, "y", "a", "x", categorical="x").censored


@pytest.mark.parametrize(
    ("change", "limits", "complaint"),
    [
        (lambda a: a.mask(a < 0.5), {"a": 0.5}, "If those were not detected, write them as 0"),
        (lambda a: a.astype(str).mask(a < 0.5, "ND"), None, "'ND'.*detection_limits"),
        (lambda a: a, {"a": 1e6}, "Only 0 values of 'a' were detected"),
        (lambda a: a, {"y": 1}, "Unknown exposure or covariate"),
        (lambda a: a, {"a": "lod"}, "Unknown column of limits"),
        (lambda a: a, {"a": [1]}, "must be a number or a column"),
        (lambda a: a, 0.5, "by column"),
    ],
)
def test_refusals(change, limits, complaint):
    with pytest.raises(ex.InputError, match=complaint):
        ex.Study(measured().assign(a=lambda t: change(t["a"])), "y", "a", detection_limits=limits)


def test_a_stray_value_changes_nothing_for_the_rest_in_any_level():
    table = measured().assign(a=lambda t: t["a"].clip(lower=1).mask(t.index == 0, 0.99))
    whole = ex.Study(table, "y", "a", detection_limits={"a": 1})
    flags = [part.table.iloc[:, -1].sum() for part in (whole, *whole.split("group").values())]
    assert flags[0] == sum(flags[1:]) == (table["a"] <= 1).sum()
    typed = table.assign(a=table["a"].astype(str).replace({"1.0": "<1", "0.99": "0"}))
    pd.testing.assert_frame_equal(ex.Study(typed, "y", "a").table, whole.table, rtol=1e-12)
