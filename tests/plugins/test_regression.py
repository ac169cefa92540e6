import numpy as np
import pytest
import statsmodels.formula.api as smf
from scipy.special import expit

import exposura as ex
from exposura_plugins.effects import AverageEffect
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
