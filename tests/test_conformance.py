from types import SimpleNamespace

import attrs
import numpy as np
import pandas as pd
import pytest

import exposura as ex
from exposura import registry
from exposura.testing import check_component, checks_for, parametrize_with_checks
from helpers import TREE_MODELS, quick

SETTINGS = {
    "bkmr": {"knots": 30},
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
                    if name in (*TREE_MODELS, "causal_forest", "bkmr")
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


class WrongProducts(Broken):
    def products(self, exposures):
        def ones(rows):
            return lambda draw: np.ones((1, len(rows)))

        return SimpleNamespace(covariate_factors=ones, exposure_factors=ones, mean=np.array)


@ex.savable
@attrs.frozen
class Forgetful(ex.OutcomeModel, ex.Surface):
    name = "forgetful"
    level: object = None
    leaky: bool = False

    def fit(self, study, context):
        return Forgetful(study.outcomes if self.leaky else 1.0, self.leaky)

    def for_saving(self):
        return self if self.leaky else Forgetful(0.0)

    def predict(self, rows):
        return np.full(len(rows), np.mean(self.level))


def ignoring(design):
    @attrs.frozen
    class Ignoring(ex.OutcomeModel):
        name, designs = "ignoring", (design,)

        def fit(self, study, context):
            plain = ex.Study(study.table, study.outcome, study.exposures, study.covariates)
            return registry.build("model", "glm").fit(plain, context)

    return Ignoring()


@attrs.frozen
class Restless(Centred):
    def transform(self, rows):
        return rows[["dose"]] + np.random.default_rng().random()


@attrs.frozen
class Noisy(Zero):
    def predict(self, features):
        return np.random.default_rng().dirichlet(np.ones(3), len(features))


@attrs.frozen
class Deep(BestCut):
    def search(self, cuts, score, context):
        return ex.Region([cuts[0], cuts[-1]])


@attrs.frozen
class Careless(ex.Estimand):
    name = "careless"

    def estimate(self, fit, context):
        found = ex.Estimate(scale="mean", estimate=np.random.default_rng().random())
        tables = {"people": fit.study.table.reset_index()}
        return ex.Findings([found], tables, {"other": lambda table: None})


@attrs.frozen
class Nameless(Centred):
    name, designs = "two words", "weights"


BROKEN = [
    ("has_a_name", Nameless(), "needs a class attribute"),
    ("is_frozen", Thawed(), "attrs.frozen"),
    ("declares_known_things", Nameless(), "`designs` must be a tuple"),
    ("predicts_every_row", faulty_model(lambda values: values.T), "draws x rows"),
    ("predicts_every_row", faulty_model(lambda values: values * 2), "between 0 and 1"),
    ("predicts_every_row", faulty_model(lambda values: values * np.nan), "not finite"),
    ("rows_do_not_affect_each_other", faulty_model(np.sort), "rows beside it"),
    ("difference_equals_predictions", faulty_model(surface=WrongShortcut), "must equal"),
    ("seed_decides_the_fit", faulty_model(prepare=lambda _: np.random.rand()), "global"),  # noqa: NPY002
    ("products_equal_predictions", faulty_model(surface=WrongProducts), "multiply out"),
    ("comes_back_from_a_file", Forgetful(), "after being saved"),
    ("comes_back_from_a_file", Forgetful(leaky=True), "holds the study's rows"),
    ("finds_a_plain_effect", faulty_model(lambda values: 0 * values + 0.5), "randomised effect"),
    ("honours_the_designs_it_declares", ignoring("weights"), "ignored the weights"),
    ("honours_the_designs_it_declares", ignoring("cluster"), "ignored the clusters"),
    ("maps_rows_one_by_one", Centred(), "rows beside it"),
    ("seed_decides_the_mapping", Restless(), "two mappings"),
    ("learns_a_mean", Zero(), "missed a plain slope"),
    ("learns_weighted_probabilities", Noisy(), "ignored the weights"),
    ("seed_decides_what_is_learnt", Noisy(), "two predictors"),
    ("finds_the_only_good_cut", Deep(), "missed the one allowed"),
    ("can_find_nothing", BestCut(), "must give None"),
    ("keeps_to_its_depth", Deep(), "more cuts"),
    ("gives_sound_rows", NoInterval(), "needs an interval"),
    ("seed_decides_the_answer", Careless(), "two answers"),
    ("figures_have_tables", Careless(), "needs a table"),
    ("marks_its_tables_of_rows", Careless(), "holds ids"),
]
CHECKS = {check.__name__: check for _, broken, _ in BROKEN for check in checks_for(broken)}


@pytest.mark.parametrize(("check", "component", "complaint"), BROKEN)
def test_a_broken_component_fails(check, component, complaint):
    with pytest.raises(AssertionError, match=complaint):
        CHECKS[check](component)


def test_every_check_has_been_seen_to_fail():
    assert {check for check, *_ in BROKEN} == set(CHECKS)
    assert {broken.kind for _, broken, _ in BROKEN} == set(registry.installed().entries)
    with pytest.raises(AssertionError, match="attrs.frozen"):
        check_component(Thawed())
