import attrs
import numpy as np
import pandas as pd
import pytest

import exposura as ex
from exposura import registry
from exposura.testing import check_component, parametrize_with_checks
from helpers import TREE_MODELS, quick

SETTINGS = {
    "causal_forest": {"propensity": "glm"},
    "factors": {"versions": 1},
    "gps_spline": {"propensity": "glm"},
    "scikit_learn": {"estimator": "LogisticRegression"},
    "random_forest": {"trees": 30},
}


def built_in():
    for kind, entries in registry.installed().entries.items():
        for name, entry in entries.items():
            if entry.plugin.startswith("exposura:"):
                short = (
                    quick(name, warmup=100, draws=20, thin=1)
                    if name in (*TREE_MODELS, "causal_forest")
                    else {}
                )
                yield registry.build(kind, {"use": name, **short, **SETTINGS.get(name, {})})


@parametrize_with_checks(built_in())
def test_built_in(component, check):
    check(component)


class Broken(ex.Surface):
    def __init__(self, sound, fault):
        self.sound, self.fault = sound, fault

    def predict(self, rows):
        return self.fault(self.sound.predict(rows))


def faulty_model(fault=lambda values: values, prepare=lambda study: None, surface=Broken):
    @attrs.frozen
    class Faulty(ex.OutcomeModel):
        name = "faulty"

        def fit(self, study, context):
            prepare(study)
            return surface(registry.build("model", "glm").fit(study, context), fault)

    return Faulty()


class WrongShortcut(Broken):
    def difference(self, rows, reference):
        return self.predict(rows)


@attrs.frozen
class Centred(ex.ExposureMapping, ex.FittedMapping):
    name = "centred"
    exposure_kinds = ("continuous",)

    def fit(self, study, context):
        return self

    def transform(self, rows):
        return pd.DataFrame({"total": rows["dose"] - rows["dose"].mean()})


@attrs.frozen
class Zero(ex.NuisanceLearner, ex.Predictor):
    name = "zero"

    def fit(self, features, target, weights, context):
        return self

    def predict(self, features):
        return np.zeros(len(features))


@attrs.frozen
class BestCut(ex.SearchStrategy):
    name = "best_cut"

    def search(self, cuts, score, context):
        return ex.Region([cuts[np.argmax(score(ex.Region(), cuts))]])


@attrs.frozen
class NoInterval(ex.Estimand):
    name = "no_interval"

    def estimate(self, fit, context):
        return ex.Findings([ex.Estimate(scale="mean", estimate=1.0)])


class Thawed(ex.ExposureMapping):
    name = "thawed"
    fit = Centred.fit


@pytest.mark.parametrize(
    ("component", "complaint"),
    [
        (faulty_model(lambda values: values.T), "draws x rows"),
        (faulty_model(lambda values: values * 2), "between 0 and 1"),
        (faulty_model(lambda values: values * np.nan), "not finite"),
        (faulty_model(lambda values: np.sort(values, axis=1)), "rows beside it"),
        (faulty_model(surface=WrongShortcut), "`difference` must equal"),
        (faulty_model(prepare=lambda study: np.random.rand()), "global random"),  # noqa: NPY002
        (faulty_model(lambda values: 0 * values + 0.5), "randomised effect"),
        (Centred(), "rows beside it"),
        (Zero(), "missed a plain slope"),
        (BestCut(), "must give None"),
        (NoInterval(), "needs an interval"),
        (Thawed(), "attrs.frozen"),
    ],
)
def test_a_broken_component_fails(component, complaint):
    with pytest.raises(AssertionError, match=complaint):
        check_component(component)
