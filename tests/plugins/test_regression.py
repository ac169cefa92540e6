import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from scipy.special import expit

import exposura as ex
from exposura_plugins.effects import AverageEffect
from exposura_plugins.regression import horseshoe, logistic
from exposura_plugins.regression.logistic import sample_logistic
from helpers import linear_table, row, run

UNIT = AverageEffect(ex.Shift({"a": 1}), ex.Observed())
ROLES = {"exposures": ["a", "b"], "covariates": ["x", "group"]}


def test_linear_fit_equals_least_squares_with_robust_errors():
    table = linear_table().assign(
        y=lambda t: t["y"] + t["a"] * np.random.default_rng(1).normal(size=500)
    )
    peer = smf.ols("y ~ a + b + x + group", table).fit(cov_type="HC3")
    found = row(run(table, {"use": "glm", "draws": 20_000}, UNIT, **ROLES))
    assert found["estimate"] == pytest.approx(peer.params["a"], abs=1e-6)
    assert found["se"] == pytest.approx(peer.bse["a"], rel=0.03)


def test_logistic_fit_equals_maximum_likelihood():
    table = linear_table(4000)
    table["y"] = (np.random.default_rng(1).random(4000) < expit(table["y"] / 2)).astype(int)
    peer = smf.logit("y ~ a * b + (a + b) * x + group", table).fit(disp=False)
    model = {"use": "glm", "interactions": True, "modifiers": "x"}
    found = run(table, model, **ROLES).predict(table[:20])
    expected = peer.get_prediction(table[:20]).summary_frame()
    assert found["estimate"].to_numpy() == pytest.approx(expected["predicted"], abs=1e-3)
    assert found["se"].to_numpy() == pytest.approx(expected["se"], rel=0.1)


def test_a_total_beside_its_parts_is_uncertain_only_where_it_should_be():
    table = linear_table().assign(total=lambda t: t["a"] + t["b"])
    together = AverageEffect(ex.Shift({"a": 1, "total": 1}), ex.Observed())
    found = run(table, "glm", together, UNIT, exposures=["a", "b", "total"], covariates="x").table
    assert found["estimate"][0] == pytest.approx(2, abs=0.1) and found["se"][0] < 0.05
    assert found["se"][1] > 100


def test_risks_are_right_when_events_are_few_and_levels_many():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.normal(size=1500), "site": rng.integers(50, size=1500)})
    table["y"] = rng.random(1500) < 0.03
    result = run(table, "glm", UNIT, covariates="site", categorical="site")
    risk = row(result, scale="mean", intervention="observed")
    exact = stats.binomtest(int(table["y"].sum()), 1500).proportion_ci(method="wilson")
    assert [risk["lower"], risk["upper"]] == pytest.approx(exact, abs=0.002)


def test_the_posterior_of_an_arm_without_events_matches_quadrature():
    matrix, outcome = np.c_[np.ones(400), np.arange(400) < 40], 1.0 * (np.arange(400) >= 380)
    study = ex.Study(pd.DataFrame({"y": outcome, "a": matrix[:, 1]}), "y", "a")
    draws = sample_logistic(matrix, study, 20_000, ex.Context())[1:]
    base, arm = np.meshgrid(np.linspace(-5, -1, 300), np.linspace(-30, 5, 600))
    density = 20 * base - 360 * np.logaddexp(0, base) - 40 * np.logaddexp(0, base + arm)
    weights = np.exp(density - (base / 50) ** 2 / 2 - (arm / 5) ** 2 / 2).sum(axis=1)
    exact = np.interp(
        [0.025, 0.5, 0.975], (weights.cumsum() - weights / 2) / weights.sum(), arm[:, 0]
    )
    assert np.quantile(draws[:, 1], [0.025, 0.5, 0.975]) == pytest.approx(exact, rel=0.05, abs=0.1)


def test_with_many_events_the_skewed_normal_is_the_posterior():
    table = linear_table(4000).assign(
        y=lambda t: t["y"] + 3 * t["b"].sample(frac=1, random_state=0).values > 5.5
    )
    matrix = np.c_[np.ones(4000), table["a"].clip(-2, 2)]
    posterior = logistic.Posterior(
        matrix, table["y"].to_numpy(float), np.full(2, 0.04), np.ones(4000)
    )
    best, curvature = posterior.mode()
    drawn = best + logistic._skewed_normal(
        posterior, best, curvature, 400_000, np.random.default_rng(0)
    )
    grid = best + drawn.std(axis=0) * np.mgrid[-6:6:61j, -6:6:61j].reshape(2, -1).T
    weights = np.exp(posterior.density(grid) - posterior.density(best))
    mean = np.average(grid, 0, weights)
    assert drawn.mean(axis=0) - best == pytest.approx(mean - best, rel=0.15)
    assert np.cov(drawn.T) == pytest.approx(np.cov(grid.T, aweights=weights, ddof=0), rel=0.03)


def test_the_horseshoe_draws_the_same_posterior_in_blocks(monkeypatch):
    study, means = ex.Study(linear_table(200, noise=2), "y", ["a", "b"], ["x", "group"]), []
    for block in (80, 3):
        monkeypatch.setattr(horseshoe, "BLOCK", block)
        drawn = horseshoe.Horseshoe(draws=2500).fit(study, ex.Context()).coefficients
        means.append([drawn.mean(axis=0), drawn.std(axis=0)])
    assert np.ravel(means[1]) == pytest.approx(np.ravel(means[0]), abs=0.025)
