import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import exposura as ex
from exposura.simulations import OrderedLevels
from exposura_plugins.effects import ConditionalEffect
from exposura_plugins.regression.horseshoe import gibbs
from helpers import agrees, quick, row, run

FOREST = quick("causal_forest", propensity="glm")
ROLES = {"exposures": ["a", "b"], "covariates": ["x", "sex"], "ordered": ["a", "b"]}


def two_exposures(rows=1500, levels=3):
    """Each step of a adds 1, and 1 more for men; b adds 0.5, and 1 more at the top of a."""
    rng = np.random.default_rng(0)
    x, sex = rng.normal(size=rows), rng.choice(["F", "M"], rows)
    a = pd.qcut(0.7 * x + rng.normal(size=rows), levels, labels=False)
    b = rng.integers(2, size=rows)
    mean = 2 * np.sin(x) + a * (1 + (sex == "M")) + b * (0.5 + (a == levels - 1))
    return pd.DataFrame({"y": rng.normal(mean, 0.7), "a": a, "b": b, "x": x, "sex": sex})


@pytest.mark.parametrize("settings", [{}, {"focus": "a"}, {"soft": False}])
def test_steps_by_subgroup_with_the_other_exposure_held(settings):
    asked = ConditionalEffect(steps="a", by="sex", others=0, label="without"), "level_effects"
    result = run(two_exposures(), FOREST | settings, *asked, **ROLES)
    for level, (sex, truth) in itertools.product("12", {"F": 1, "M": 2}.items()):
        found = row(result, intervention=level, subgroup=f"sex = {sex}")
        assert agrees(found, truth, 0.12) and found["note"].endswith("With b = 0.")
    assert agrees(
        row(result, subgroup="", intervention="2", reference="1", label="level_effects"), 2, 0.1
    )
    both = result.estimate(
        {
            "use": "average_effect",
            "intervention": {"set": {"a": 2, "b": 1}},
            "reference": {"set": 0},
        }
    )
    assert agrees(row(both), 4.5, 0.15)
    assert result.figure("without_subgroups").axes and result.figure("level_effects_effects").axes


@pytest.mark.parametrize("levels", [2, 5])
def test_any_number_of_levels_and_a_binary_outcome(levels):
    table = two_exposures(5000, levels)
    risks = stats.norm.cdf(0.5 * table["x"].to_numpy() + np.linspace(-0.5, 0.5, levels)[:, None])
    table["y"] = np.random.default_rng(1).random(5000) < risks[table["a"], np.arange(5000)]
    result = run(table, FOREST, "level_effects", covariates="x", ordered="a")
    found = row(result, intervention=str(levels - 1), reference="0", scale="difference")
    assert agrees(found, np.mean(risks[-1] - risks[0]), 0.04)


def test_row_effects_beat_a_linear_model_where_they_bend():
    scenario = OrderedLevels(2)
    study = scenario.sample(500, 0)

    def error(model):
        analysis = ex.Analysis(model=model, estimands=ConditionalEffect(steps=True))
        rows = analysis.run(study, seed=1, progress=False).tables["conditional_effect_rows"]
        return np.sqrt(np.mean((rows["estimate"] - scenario.steps(study.table).ravel()) ** 2))

    assert error(FOREST) < 0.7 * error("horseshoe")


def test_scores_come_from_the_analysis_learner_and_from_covariates_alone():
    study = ex.Study(two_exposures(300), "y", **ROLES)
    short = quick("causal_forest", warmup=10, draws=10)
    result = ex.Analysis(model=short, propensity="glm").run(study, progress=False)
    assert "The propensity learner is glm." in result.notes
    assert list(result.surface.scores["a"].features) == ["x", "sex"]
    baseline = result.surface.form.encoding.terms[0].columns
    scores = [f"(chance) {step}" for step in ("a > level 1", "a > level 2", "b > level 1")]
    assert baseline == ("x", "sex", *scores)


def test_a_learnt_scale_on_one_leaf_keeps_the_posterior():
    """Its rescaling is so violent that rounding errors compound unless the fit is rebuilt."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"y": rng.normal(size=3000), "a": rng.integers(2, size=3000)})
    model = quick("causal_forest", propensity="glm", baseline_trees=1, draws=4000, thin=1)
    found = row(run(table, model, "level_effects"), scale="difference")
    assert found["se"] < 1.2 * np.sqrt(4 / 3000) and found["ess"] > 1000


def test_profiles_need_only_covariates_after_a_mapping():
    table = two_exposures(600).assign(a=lambda t: t["a"] + t["x"] / 10)
    profiles = pd.DataFrame({"x": 0, "sex": ["F", "M"]})
    asked = ConditionalEffect(steps=True, rows=profiles)
    analysis = ex.Analysis(
        mapping={"use": "quantiles", "levels": 3}, model="horseshoe", estimands=asked
    )
    result = analysis.run(ex.Study(table, "y", "a", ["x", "sex"]), seed=1, progress=False)
    women, men = (rows for _, rows in result.tables["conditional_effect_rows"][:2].iterrows())
    assert agrees(women, 1, 0.2) and agrees(men, 2, 0.2)


def test_levels_that_never_occur_together_are_outside_the_data():
    table = two_exposures().assign(b=lambda t: t["b"] * (t["a"] == 0))
    asked = {"use": "level_effects", "exposures": "a", "others": 1}
    found = run(table, "glm", asked, **ROLES).table.query("scale == 'mean'")
    assert found["supported"].tolist() == [True, False, False]


def test_the_horseshoe_equals_quadrature_for_one_slope():
    rng = np.random.default_rng(0)
    x = rng.normal(size=30)
    x, y = x - x.mean(), rng.normal(0.35 * x)
    chain = gibbs(np.c_[np.ones(30), x], y, False, rng)
    draws = np.array(list(itertools.islice(chain, 6000)))[:, :, 1].ravel()
    scales = np.prod(np.abs(rng.standard_cauchy((2, 200_000))), axis=0)
    shrunk = 1 / (x @ x + scales**-2.0)
    left = y @ y - y.sum() ** 2 / (30 + 1e-4) - shrunk * (x @ y) ** 2
    weights = np.sqrt(shrunk) / scales * left**-15
    mean = np.average(shrunk * (x @ y), weights=weights)
    square = np.average((shrunk * (x @ y)) ** 2 + shrunk * left / 28, weights=weights)
    assert [draws.mean(), draws.std()] == pytest.approx([mean, np.sqrt(square - mean**2)], abs=0.01)
