"""Gaps: what a study does with them, imputation, and pooling."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import exposura as ex
from exposura.imputation import impute
from exposura_plugins.effects import AverageEffect, ConditionalEffect
from helpers import agrees, linear_table, quick, row, run

ONE_UNIT = AverageEffect(ex.Shift({"a": 1}), ex.Observed())


def hide(table, names, chances, seed=0):
    rng = np.random.default_rng(seed)
    return table.assign(**{n: table[n].mask(rng.random(len(table)) < chances) for n in names})


def test_gaps_that_follow_the_outcome_are_mended_by_default_alone():
    table = linear_table(3000, noise=2)
    table = hide(table, ["a", "x"], np.where(table["y"] > 1, 0.6, 0.05))
    roles = {"exposures": ["a", "b"], "covariates": "x"}
    assert agrees(row(run(table, "glm", ONE_UNIT, **roles)), 2, 0.07)
    for method in ("drop", "impute_without_outcome"):
        assert row(run(table, "glm", ONE_UNIT, **roles, missing=method))["upper"] < 1.95


def test_gaps_that_crowd_together_do_not_remember_the_start():
    rng = np.random.default_rng(0)
    z, e, d, noise = rng.normal(size=(4, 4000))
    a = 0.8 * z + 0.6 * e
    table = pd.DataFrame({"y": a + noise, "a": a, "z": z, "b": 0.9 * a + 0.44 * d})
    crowded = hide(table, "a", np.where(z > 0.3, 0.8, 0.1))
    assert agrees(row(run(crowded, "glm", ONE_UNIT, covariates="z")), 1, 0.05)
    table.loc[::3, ["a", "b"]] = np.nan
    assert agrees(row(run(table, "glm", ONE_UNIT, covariates="b")), 1, 0.06)


def test_a_flagged_gap_is_a_subgroup_of_its_own_and_no_modifier():
    table, model = hide(linear_table(), "x", 0.2), {"use": "glm", "modifiers": ["x", "x_missing"]}
    asked = ConditionalEffect(by="x"), "heterogeneity_importance"
    found = run(table, model, *asked, covariates="x", missing="indicator").table
    assert "x missing" in set(found["subgroup"]) and set(found["variable"]) == {"", "x"}


def test_interactions_and_thresholds_survive():
    rng = np.random.default_rng(0)
    a, x, z = rng.normal(size=(3, 2500))
    table = pd.DataFrame({"y": a * x + 2 * (z > 0.5) + rng.normal(0, 0.7, 2500)})
    study = ex.Study(hide(table.assign(a=a, x=x, z=z), "axz", 0.2), "y", "a", ["x", "z"])
    slopes = [
        np.linalg.lstsq(np.c_[t.a * t.x, t.z > 0.5, np.ones(len(t))], t.y)[0][:2]
        for t in (completed.table for completed in impute(study, 3, ex.Context(1)))
    ]
    assert np.mean(slopes, axis=0) == pytest.approx([1, 2], rel=0.07)  # linearly: 0.64 and 1.8


def test_each_kind_of_column_gets_its_own_values_and_the_rest_are_untouched():
    table = linear_table(600).assign(
        flag=lambda t: (t["x"] > 0).astype(int),
        grade=lambda t: pd.cut(t["b"], 3, labels=["low", "mid", "high"]),
        twin=lambda t: t["group"].where(t.index % 10 > 0, "north"),
    )
    names = ["a", "group", "flag", "grade"]
    holed = hide(table, names, 0.15).set_axis([7] * 600)
    study = ex.Study(holed, "y", "a", [*names[1:], "x", "b", "twin"])
    first, second = (one.table for one in impute(study, 2, ex.Context()))
    assert not first.isna().any().any() and not first.equals(second)
    for name in names:
        gaps = holed[name].isna().to_numpy()
        assert first[name].dtype == study.table[name].dtype
        assert first[name][~gaps].equals(study.table[name][~gaps])
        right = first[name].to_numpy()[gaps] == table[name].to_numpy()[gaps]
        assert name == "a" or right.mean() > 0.8


def test_imputations_differ_enough_where_all_columns_are_levels():
    """With a known answer: a mean of 0/1 values that are missing completely at random."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"y": rng.normal(size=400), "a": rng.integers(2, size=400)})
    study = ex.Study(hide(table, "a", 0.35), "y", "a", missing="impute_without_outcome")
    means = [one.table["a"].mean() for one in impute(study, 150, ex.Context())]
    seen = study.table["a"].count()
    assert np.var(means) == pytest.approx(0.25 * (1 / seen - 1 / 400), rel=0.4)


def test_pooling_follows_rubins_rules():
    normal = stats.norm.ppf((np.arange(20_000) + 0.5) / 20_000)
    centres = 0.7 * stats.norm.ppf((np.arange(10) + 0.5) / 10)
    values = centres[:, None] + normal
    found = ex.Draws(values, values).summary().iloc[0]
    between = 1.1 * centres.var(ddof=1)
    total, degrees = 1 + between, 9 * (1 + 1 / between) ** 2
    assert found["se"] == pytest.approx(np.sqrt(total), rel=1e-3)
    assert found["upper"] == pytest.approx(stats.t.ppf(0.975, degrees) * np.sqrt(total), rel=0.01)


def test_convergence_is_judged_within_imputations():
    values = np.random.default_rng(0).normal(size=(5, 400)) + 3 * np.arange(5)[:, None]
    assert ex.Draws(values, values, chains=2).summary()["converged"].item()
    values[0, :200] += 3
    assert not ex.Draws(values, values, chains=2).summary()["converged"].item()


def test_ten_imputations_of_two_chains_on_any_number_of_workers():
    table = hide(linear_table(200), ["a", "group"], 0.1)
    model, effect = {"use": "bart", "trees": 20, "max_sweeps": 900}, ConditionalEffect(by="group")
    one, two = (run(table, model, effect, covariates="group", n_jobs=k) for k in (1, 2))
    pd.testing.assert_frame_equal(one.table, two.table)
    assert len(one.fit.members) == 10 and one.surface.chains == 2
    assert row(one, subgroup="")["intervention"] == f"a = {table['a'].quantile(0.75):.4g}"
    assert f"Imputed, of 200 values each: a {table['a'].isna().sum()}, group" in " ".join(one.notes)


def test_single_imputation_says_so():
    study = ex.Study(hide(linear_table(200), "a", 0.1), "y", "a")
    result = ex.Analysis(model="glm").run(study, imputations=1, progress=False)
    assert len(result.fit.members) == 1 and "too narrow" in " ".join(result.notes)


def test_a_bad_request_is_refused_before_imputing(monkeypatch):
    monkeypatch.setattr("exposura.runner.analysis.impute", None)
    with pytest.raises(ex.InputError, match="Unknown exposure 'c'"):
        run(hide(linear_table(), "a", 0.1), "glm", AverageEffect(ex.Set({"c": 1})))


def test_a_column_that_is_mostly_gaps_needs_a_choice():
    table = hide(linear_table(), ["group"], 0.5)
    with pytest.raises(ex.InputError, match="'group' in [45].%.*skipped questions"):
        ex.Study(table, "y", "a", "group")
    assert ex.Study(table, "y", "a", "group", missing={"group": "impute"}).to_impute
    with pytest.raises(ex.InputError, match="'x' is missing in every row"):
        ex.Study(table.assign(x=np.nan), "y", "a", "x", missing="impute")
    with pytest.raises(ex.InputError, match="Did you mean 'indicator'"):
        ex.Study(table, "y", "a", "group", missing="indicators")


@pytest.mark.parametrize("model", ["glm", "bart"])
def test_levels_and_indicators_are_no_targets_and_apply_to_new_rows(model):
    table = hide(linear_table().assign(flag=lambda t: (t["b"] > 0) * 1), ["a", "flag"], 0.45)
    roles = {"exposures": ["a", "flag"], "missing": {"a": "indicator", "flag": "level"}}
    result = run(
        table, quick(model), AverageEffect(ex.Set({"flag": 1}), ex.Set({"flag": 0})), **roles
    )
    study = result.fit.study
    assert study.covariates == ("a_missing",) and study.columns["flag"].levels == (0, 1, "Missing")
    assert study.quantile("a", 0.9) == table["a"].quantile(0.9) and len(result.fit.members) == 1
    assert result.predict(table[:20])["estimate"].tolist() == pytest.approx(
        result.predict()["estimate"][:20].tolist(), abs=1e-4
    )
    with pytest.raises(ex.InputError, match="No intervention can make 'flag' 'Missing'"):
        result.estimate(AverageEffect(ex.Set({"flag": "Missing"}), ex.Observed()))
