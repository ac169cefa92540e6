"""Every estimand, on studies of unusual shape, either answers soundly or refuses before fitting."""

import numpy as np
import pandas as pd
import pytest

import exposura as ex
from exposura import registry
from exposura.runner import sampling
from helpers import linear_table, quick, run

TABLE = linear_table(60).assign(
    flag=lambda t: t["x"] > 0.3,
    count=lambda t: t["b"].round().clip(0),
    rare=["common"] * 59 + ["once"],
    grade=lambda t: pd.cut(t["x"], 3, labels=["low", "mid", "high"]),
    estimate=lambda t: np.exp(3 * t["b"] + t["x"]),
)
STUDIES = {
    "nothing else": (TABLE, ["a"], []),
    "twelve rows": (TABLE[:12], ["a", "b"], ["x"]),
    "ties and levels": (TABLE, ["count", "flag"], ["rare", "grade"]),
    "ordered exposure": (TABLE, ["grade"], ["flag"]),
    "two events": (TABLE.assign(y=TABLE.index < 2), ["a", "estimate"], ["group"]),
    "rows in pairs": (TABLE.set_index(["group", "rare"]), ["a"], ["count"]),
}
ESTIMANDS = list(registry.installed().entries["estimand"])
MODEL_FREE = ["weighted_effects", "targeted_effects", "regional_effect"]


@pytest.mark.parametrize("model", ["glm", "bart", "sepbart"])
@pytest.mark.parametrize("shape", STUDIES)
def test_answers_or_refuses(shape, model, monkeypatch):
    table, exposures, covariates = STUDIES[shape]
    small = {
        "glm": {"modifiers": covariates},
        "bart": {"trees": 20},
        "sepbart": {"exposure_trees": 20},
    }
    settings = quick(model, draws=10, **small[model])
    fitted = run(table, settings, exposures=exposures, covariates=covariates)
    answer, started = sampling.answer, []
    monkeypatch.setattr(sampling, "answer", lambda *given: started.append(1) or answer(*given))
    for estimand in [name for name in ESTIMANDS if model == "sepbart" or name not in MODEL_FREE]:
        started.clear()
        try:
            result = fitted.estimate(estimand)
        except ex.InputError:
            assert not started, f"{estimand} was refused only after its work began"
            continue
        known = result.table.dropna(subset="estimate")
        assert len(known) or result.table["note"].str.startswith("No consistent").all()
        assert (known["lower"] <= known["upper"]).all() and repr(result)
        if model == "sepbart":
            assert all(result.figure(name).axes for name in result.figures)
