import attrs
import numpy as np
import pandas as pd
import pytest

import exposura as ex
from exposura_plugins.effects import AverageEffect, ConditionalEffect
from exposura_plugins.forest import ForestModel, Term
from helpers import TREE_MODELS, agrees, linear_table, quick, row, run, shared


def test_soft_models_beat_hard_trees_on_a_smooth_truth():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((1500, 5)), columns=list("abcde"))
    truth = np.sin(2 * np.pi * table["a"]) * table["b"] + (table["c"] - 0.5) ** 2 * 4
    table["y"] = truth + rng.normal(0, 0.3, 1500)
    errors = {}
    for model in ("bart", "softbart", "tsbart"):
        result = run(table[:1000], quick(model, warmup=500), covariates=list("bcde"))
        errors[model] = np.std(result.predict(table[1000:])["estimate"].to_numpy() - truth[1000:])
    assert max(errors["softbart"], errors["tsbart"]) < 0.8 * errors["bart"]


def test_anchored_parts_add_up_and_vanish_at_the_anchors():
    table = linear_table().assign(y=lambda t: t["y"] + t["a"] * (t["group"] == "west"))
    roles = {"exposures": ["a", "b"], "covariates": ["x", "group"]}
    surface = run(table, quick("sepbart"), **roles).surface
    parts, rows = surface.parts(table[:50]), surface.study.table[:50]
    total = parts.constant + parts.f + parts.g + sum(parts.h.values())
    assert total == pytest.approx(surface.predict(rows), abs=1e-4)
    usual = surface.parts(table[:50].assign(x=table["x"].mean(), group=table["group"].mode()[0]))
    unexposed = surface.parts(table[:50].assign(a=table["a"].mean(), b=table["b"].mean()))
    for zero in (usual.f, *usual.h.values(), unexposed.g, *unexposed.h.values()):
        assert np.abs(zero).max() < 1e-4
    west = 1.0 * (table["group"][:50] == "west") - (table["group"].mode()[0] == "west")
    truth = ((table["a"][:50] - table["a"].mean()) * west).to_numpy()
    for name, expected in {"group": truth, "x": 0}.items():
        error = parts.h[name].mean(axis=0) - expected
        assert np.mean(np.abs(error) <= 4 * parts.h[name].std(axis=0) + 1e-4) > 0.95
    assert np.corrcoef(parts.h["group"].mean(axis=0), truth)[0, 1] > 0.9


def test_only_modifiers_change_the_effect():
    table = linear_table().assign(y=lambda t: t["y"] + t["a"] * t["x"])
    model = quick("sepbart", modifiers=["group"])
    result = run(table, model, ConditionalEffect(), covariates=["x", "group"])
    effects = result.tables["conditional_effect_rows"]["estimate"].groupby(table["group"])
    assert effects.std().max() < 1e-5


@pytest.mark.parametrize("soft", [False, True])
def test_a_new_model_is_only_its_list_of_terms(soft):
    @attrs.frozen(kw_only=True)
    class VaryingSlope(ForestModel):
        def terms(self, study):
            slope = Term(["x"], 30, soft=soft, multiplier=lambda rows: rows["a"], learn_scale=True)
            return [Term(["x"], 30, soft=soft), slope]

    table = linear_table(2000).assign(y=lambda t: np.where(t["x"] > 0, 3, 1) * t["a"] + t["b"] / 2)
    rows = pd.DataFrame({"x": [-1, 1]})
    effect = ConditionalEffect(ex.Set(1), ex.Set(0), rows=rows)
    found = run(table, VaryingSlope(draws=300), effect, covariates="x").tables
    low, high = (effect for _, effect in found["conditional_effect_rows"].iterrows())
    assert agrees(low, 1, 0.15) and agrees(high, 3, 0.15)


@pytest.mark.parametrize("model", ["bart", "softbart"])
def test_levels_beyond_the_thirty_second_are_told_apart(model):
    rng = np.random.default_rng(0)
    codes = rng.integers(70, size=4000)
    table = pd.DataFrame({"a": [f"c{code:02}" for code in codes]})
    table["y"] = np.sin(codes**2) + rng.normal(0, 0.5, 4000)
    result = run(table, quick(model), AverageEffect(ex.Set("c33"), ex.Set("c01")))
    assert agrees(row(result), np.sin(33**2) - np.sin(1), 0.15)
    assert np.std(result.predict()["estimate"] - np.sin(codes**2)) < 0.1


def test_eighteen_pollutants_converge_on_real_data():
    table = ex.read_table(shared("nhanes_pops_telomere.csv"))
    exposures = [name for name in table if name.endswith("LA")]
    covariates = ["age_cent", "male", "bmi_cat3", "race_cat", "ln_lbxcot"]
    study = ex.Study(table, "TELOMEAN", exposures, covariates, categorical="race_cat")
    result = ex.Analysis().run(study, seed=1, progress=False)
    assert result.converged and row(result)["supported"] and len(result.fit.members) == 10


@pytest.mark.parametrize("model", TREE_MODELS)
def test_noise_is_found_beside_a_dominant_covariate_or_may_be_absent(model):
    table = linear_table(300).assign(west=lambda t: 1.0 * (t["group"] == "west"))
    noisy = run(
        table.assign(y=20 * table["west"] + 0.1 * table["b"]), quick(model), covariates="west"
    )
    assert np.median(noisy.surface.noise) == pytest.approx(0.1, rel=0.15)
    table = linear_table(5000).assign(
        y=lambda t: 1.0 * t["group"].map({"north": 0, "south": 1, "west": 5})
    )
    effect = AverageEffect(ex.Set("west"), ex.Set("south"))
    exact = run(table, quick(model, draws=20), effect, exposures="group", covariates="x")
    assert row(exact)["estimate"] == pytest.approx(4, abs=0.01)


@pytest.mark.parametrize("model", TREE_MODELS)
def test_a_weak_exposure_among_strong_covariates_is_not_a_confident_null(model):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 12))).add_prefix("x")
    table = table.assign(a=1.0 * (table["x10"] > 0), y=2 * table["x0"] + table["x1"] + table["x11"])
    effect = AverageEffect(ex.Set(1), ex.Set(0))
    found = row(run(table, quick(model, thin=10), effect, covariates=table.columns[:10]))
    assert found["se"] > 0.5 * 2 / np.sqrt(300)  # half that of the difference of two means


def test_a_subgroup_is_supported_only_by_its_own_rows():
    table = linear_table().assign(t=lambda t: 1 * (t["b"] > 0), a=lambda t: t["x"] + 10 * t["t"])
    effect = ConditionalEffect(ex.Set(11), ex.Set(10), by="t")
    result = run(table, {"use": "glm", "modifiers": "t"}, effect, covariates="t")
    assert result.table["supported"].tolist() == [True, False, True, False]
