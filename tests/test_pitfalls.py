"""Faults that users of similar tools meet, tried on every model that they can apply to."""

import pickle

import attrs
import numpy as np
import pandas as pd
import pytest

import exposura as ex
from exposura_plugins.effects import AverageEffect, ConditionalEffect
from helpers import MODELS, TREE_MODELS, agrees, linear_table, quick, row, run

every_model = pytest.mark.parametrize("model", MODELS)
ONE_UNIT = AverageEffect(ex.Set({"a": 0.5}), ex.Set({"a": -0.5}))


@every_model
def test_risks_are_compared_on_each_labelled_scale(model):
    table = pd.DataFrame({"a": [0] * 2000 + [1] * 2000})
    table["y"] = np.r_[np.arange(2000) < 200, np.arange(2000) < 400]
    result = run(table, quick(model), AverageEffect(ex.Set(1), ex.Set(0)))
    for scale, truth in {"difference": 0.1, "ratio": 2, "odds_ratio": 2.25}.items():
        assert row(result, scale=scale)["estimate"] == pytest.approx(truth, rel=0.05)
    assert row(result, scale="mean", intervention="1")["estimate"] == pytest.approx(0.2, rel=0.03)
    bands = result.predict(table.iloc[[0, -1]])
    assert bands["lower"].min() > 0 and bands["upper"].max() < 1


@every_model
def test_a_curved_dose_response_has_unequal_steps(model):
    rng = np.random.default_rng(0)
    a = rng.uniform(-0.5, 2.5, 2000)
    table = pd.DataFrame({"a": a, "y": a**2 + rng.normal(0, 0.3, 2000)})
    steps = [AverageEffect(ex.Set(k + 1), ex.Set(k)) for k in (0, 1)]
    result = run(table, quick(model, **{"degree": 2} if model == "glm" else {}), *steps)
    assert result.table["estimate"].tolist() == pytest.approx([1, 3], abs=0.2)


def test_a_method_for_arms_refuses_a_dose_by_name():
    @attrs.frozen
    class ForArms(AverageEffect):
        exposure_kinds = ("binary", "categorical")

    with pytest.raises(ex.InputError, match="but 'a' is continuous.*that fit: .*'average_effect'"):
        run(linear_table(), "glm", ForArms())


@every_model
def test_units_types_order_and_index_change_nothing(model):
    table, roles = linear_table(), {"exposures": ["a", "b"], "covariates": ["x", "group"]}
    awkward = table.assign(a=1000 * table["a"], y=table["y"] + 1e6).iloc[:, ::-1]
    awkward = awkward.astype(dict.fromkeys("yabx", "float32")).set_axis(["same"] * len(table))
    plain, other = (row(run(data, model, **roles)) for data in (table, awkward))
    assert other["estimate"] == pytest.approx(plain["estimate"], abs=plain["se"] / 3)
    assert other["se"] == pytest.approx(plain["se"], rel=0.2)


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        ({"exposures": ["a", "flat"]}, "'flat' has the same value"),
        ({"covariates": ["flat"]}, "'flat' has the same value"),
        ({"exposures": ["a", "twin"]}, "'a' and 'twin' hold the same"),
        ({"covariates": ["twin"]}, "'a' and 'twin' hold the same"),
        ({"exposures": ["a", "a"]}, "'a' is listed twice"),
        ({"covariates": ["a"]}, "'a' is listed twice"),
    ],
)
def test_degenerate_columns_are_named_at_once(roles, message):
    table = linear_table().assign(flat=3.0, twin=lambda t: 10 * t["a"])
    with pytest.raises(ex.InputError, match=message):
        run(table, "sepbart", **roles)


@every_model
def test_complete_separation_gives_finite_numbers(model):
    table = linear_table(200).assign(y=lambda t: t["a"] > 0)
    result = run(table, quick(model), covariates=["x"])
    assert np.isfinite(result.table[["estimate", "lower", "upper"]]).all(axis=None)
    assert row(result, scale="difference")["estimate"] > 0.8


@every_model
def test_one_level_for_all_one_row_and_an_unseen_level(model):
    table = linear_table(noise=0.1).assign(y=lambda t: t["y"] + 3 * (t["group"] == "west"))
    west = AverageEffect(ex.Set("west"), ex.Set("north"))
    result = run(table, quick(model), west, exposures=["group"], covariates=["a", "b", "x"])
    assert agrees(row(result, intervention="west", reference="north"), 3, 0.2)
    alone, among = result.predict(table.iloc[[5]]), result.predict(table).iloc[5]
    assert alone["estimate"].item() == pytest.approx(among["estimate"], abs=1e-4)
    with pytest.raises(ex.InputError, match="'group' never took the level 'east'"):
        result.predict(table.iloc[[5]].assign(group="east"))
    with pytest.raises(ex.InputError, match="'group' never took the level 'east'"):
        result.estimate(AverageEffect(ex.Set("east"), ex.Observed()))


@pytest.mark.parametrize("model", ["glm", *({"use": m, "max_sweeps": 900} for m in TREE_MODELS)])
def test_workers_do_not_change_the_draws(model):
    table, state = linear_table(1100), pickle.dumps(np.random.get_state())  # noqa: NPY002
    one, two = (run(table, model, covariates=["x"], n_jobs=workers) for workers in (1, 2))
    rows = one.fit.study.table[:50]
    assert np.array_equal(one.surface.predict(rows), two.surface.predict(rows))
    pd.testing.assert_frame_equal(one.table, two.table, check_exact=True)
    assert pickle.dumps(np.random.get_state()) == state  # noqa: NPY002


@pytest.mark.parametrize("model", TREE_MODELS)
def test_a_short_run_is_marked_everywhere(model):
    short = {"use": model, "warmup": 20, "draws": 150}
    table = linear_table(5000, noise=0.1)
    result = run(table, short, ConditionalEffect(), exposures=["a", "b"], covariates=["x"])
    assert not row(result)["converged"] and "Not converged" in row(result)["note"]
    assert "not converged" in repr(result)
    assert result.tables["conditional_effect_rows"]["converged"].mean() < 0.5


@every_model
@pytest.mark.parametrize("binary", [False, True])
def test_effects_are_differences_of_predictions_on_every_draw(model, binary):
    table = linear_table(300).assign(y=lambda t: t["y"] > 0 if binary else t["y"])
    result = run(table, quick(model), exposures=["a", "b"], covariates=["x", "group"])
    fit, context = result.fit, ex.Context()
    for sides in [(ex.Quantile(0.75), ex.Quantile(0.25)), (ex.Shift({"a": 1}), ex.Observed())]:
        high, low = (result.surface.predict(s.apply(fit.study.table, fit.study)) for s in sides)
        effect = AverageEffect(*sides).estimate(fit, context).estimates[0].draws
        assert effect.fixed[0] == pytest.approx((high - low).mean(axis=1), abs=1e-5)
        weights = fit.members[0].weights.of()
        weighted = np.average(high - low, axis=1, weights=weights)
        assert effect.resampled[0] == pytest.approx(weighted, abs=1e-5)
        rows = result.estimate(ConditionalEffect(*sides)).tables["conditional_effect_rows"]
        expected = (high - low)[0] if model == "glm" else np.median(high - low, axis=0)
        assert rows["estimate"][: len(table)].to_numpy() == pytest.approx(
            expected, abs=1e-4
        )  # float32


@every_model
def test_slopes_by_sex_and_their_difference(model):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.normal(size=1500), "sex": rng.choice(["F", "M"], 1500)})
    table["y"] = np.where(table["sex"] == "F", 1, 3) * table["a"] + rng.normal(0, 0.5, 1500)
    by_sex = ConditionalEffect(ONE_UNIT.intervention, ONE_UNIT.reference, by="sex")
    settings = {"modifiers": ["sex"]} if model == "glm" else {}
    result = run(table, quick(model, **settings), by_sex, covariates=["sex"])
    for subgroup, truth in {"sex = F": 1, "sex = M": 3, "sex = M vs sex = F": 2}.items():
        assert agrees(row(result, subgroup=subgroup), truth, 0.3)


@every_model
def test_a_family_of_exposures_is_raised_without_a_refit(model):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(0, 3, (2000, 3)), columns=["a1", "a2", "b1"])
    table["y"] = table["a1"] + table["a2"] - table["b1"] + rng.normal(0, 0.5, 2000)
    result = run(table, quick(model), exposures=["a1", "a2", "b1"])
    raised = result.estimate(AverageEffect(ex.Shift({"a1": 1, "a2": 1}), ex.Observed()))
    assert raised.surface is result.surface
    assert row(raised)["estimate"] == pytest.approx(2, abs=0.1)


def test_opposite_ends_of_twin_exposures_are_outside_the_data():
    table = linear_table(2000).assign(b=lambda t: 0.98 * t["a"] / t["a"].std() + 0.2 * t["b"])
    apart = AverageEffect(ex.Quantile({"a": 0.75, "b": 0.25}), ex.Quantile(0.5))
    result = run(table, "glm", apart, AverageEffect(), exposures=["a", "b"])
    assert result.table["supported"].tolist() == [False, True]
    assert "intervention lies outside the data" in result.table["note"][0]
    assert "outside data" in repr(result)


def test_a_quartile_contrast_names_the_exposures_that_it_does_not_move():
    table = linear_table().assign(floor=lambda t: t["b"].clip(t["b"].quantile(0.8)))
    table["rare"] = (table["x"] > 1.2).astype(int)
    result = run(table, "glm", exposures=["a", "floor", "rare"])
    assert row(result)["note"] == "The contrast does not move 'floor', 'rare'."


def test_unused_gaps_change_nothing_and_used_ones_are_counted():
    table = linear_table()
    pd.testing.assert_frame_equal(run(table.assign(z=np.nan), "glm").table, run(table, "glm").table)
    table.loc[:2, "a"] = np.nan
    assert "Imputed, of 500 values each: a 3." in run(table, "glm").notes


def test_rows_are_reduced_a_block_at_a_time(monkeypatch):
    from exposura_plugins.regression.glm import LinearSurface

    sizes, predict = [], LinearSurface.predict
    monkeypatch.setattr(
        LinearSurface, "predict", lambda s, r: sizes.append(len(r)) or predict(s, r)
    )
    result = run(linear_table(40_000), {"use": "glm", "draws": 50}, ConditionalEffect())
    assert len(result.tables["conditional_effect_rows"]) == 40_000
    assert max(sizes) * 51 <= 1 << 19
