from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import exposura as ex
from exposura_plugins.positivity import Positivity
from exposura_plugins.positivity.chances import ExposureModel
from helpers import agrees, row, run


@pytest.fixture(scope="module")
def table():
    """`a` is skewed and follows x closely, `b` is random, and the effect of a is larger far out."""
    rng = np.random.default_rng(0)
    x, noise, b, e = rng.normal(size=(4, 8000))
    a = np.exp(0.8 * x + 0.6 * noise)
    return pd.DataFrame({"a": a, "b": b, "x": x, "square": x**2, "y": a * x**2 + 0.01 * e})


def test_shares_and_the_trimmed_effect_match_their_closed_forms(table):
    model = {"use": "glm", "modifiers": "square", "draws": 500}
    result = run(table, model, Positivity(), exposures=["a", "b"], covariates=["x", "square"])
    x, (low, high) = table["x"].to_numpy(), stats.norm.ppf([0.65, 0.85])
    chance = stats.norm.cdf(high, -0.8 * abs(x), 0.6) - stats.norm.cdf(low, -0.8 * abs(x), 0.6)
    for variable, share in {
        "a": (chance > 0.01).mean(),
        "b": 1,
        "": (chance > 0.01).mean(),
    }.items():
        found = row(result, variable=variable, scale="share")["estimate"]
        assert found == pytest.approx(share, abs=0.025)
    step, kept = np.diff(table["a"].quantile([0.25, 0.75]))[0], chance > np.median(chance)
    assert agrees(row(result, scale="difference", subgroup=""), step, 0.05)
    assert agrees(result.table.iloc[-1], step * table["square"][kept].mean(), 0.01)
    assert (result.tables["positivity_chances"]["kept"] == kept).mean() > 0.97


def test_the_joint_chance_equals_scipys():
    rng = np.random.default_rng(0)
    covariance, low = 0.6 + 0.4 * np.eye(5), rng.normal(0, 0.7, (10, 5))
    found = ExposureModel(None, None, covariance).jointly(low, low + 0.65, rng)
    box = partial(stats.multivariate_normal.cdf, cov=covariance, abseps=1e-9)
    assert found == pytest.approx([box(a + 0.65, lower_limit=a) for a in low], rel=0.03)


def test_nobody_can_have_a_value_beyond_the_data(table):
    beyond = Positivity(ex.Set({"a": 1e6, "b": 0}), ex.Quantile(0.5))
    result = run(table[:500], "glm", beyond, exposures=["a", "b"], covariates="x")
    assert row(result, variable="a")["estimate"] == 0 and not result.table["supported"].any()
