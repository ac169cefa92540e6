import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import softmax
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import exposura as ex
from exposura_plugins.learners import BalanceBoosting, Regression, SuperLearner
from exposura_plugins.learners.stacking import best_shares
from helpers import arms_table

NAMES = ["glm", "elastic_net", "random_forest", "boosting", "balance_boosting", "super_learner"]


def curved(rows, seed):
    rng = np.random.default_rng(seed)
    x = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["u", "v", "w"])
    chances = softmax(np.c_[0 * x.u, x.u.abs() - 0.8, 0.6 * x.v], axis=1)
    arms = (np.log(chances) + rng.gumbel(size=chances.shape)).argmax(axis=1)
    return x, pd.Series(pd.Categorical.from_codes(arms, ["a", "b", "c"])), chances


def test_glm_is_the_unpenalised_multinomial_model():
    x, arms, _ = curved(800, 0)
    theirs = sm.MNLogit(arms.cat.codes, sm.add_constant(x)).fit(disp=False).predict()
    assert Regression().fit(x, arms, None, ex.Context()).predict(x) == pytest.approx(
        theirs, abs=1e-5
    )


@pytest.mark.parametrize("classes", [2, 3])
def test_a_rows_influence_is_the_effect_of_raising_its_weight(classes):
    x, arms, _ = curved(300, 0)
    arms = arms.cat.codes.clip(upper=classes - 1).astype("category")
    gradient, ones = np.random.default_rng(0).normal(size=(300, classes, 2)), np.ones(300)

    def total(weights):
        chances = Regression().fit(x, arms, weights, ex.Context()).predict(x)
        return np.einsum("ik,ikq->q", chances, gradient)

    influence = Regression().fit(x, arms, None, ex.Context()).influence(x, arms, ones, gradient)
    nudge = 0.1 * (np.arange(300) == 7)
    assert influence[7] == pytest.approx((total(1 + nudge) - total(1 - nudge)) / 0.2, rel=0.01)


def test_the_super_learner_beats_main_effects_on_curved_scores():
    (x, arms, _), (fresh, _, truth) = curved(3000, 0), curved(2000, 1)
    errors = [
        np.abs(learner.fit(x, arms, None, ex.Context()).predict(fresh) - truth).mean()
        for learner in (SuperLearner(), Regression())
    ]
    assert errors[0] < 0.5 * errors[1]


def test_stacking_finds_the_true_blend():
    rng = np.random.default_rng(0)
    means, ones = rng.normal(size=(3, 20_000)), np.ones(20_000)
    target = pd.Series(rng.normal([0.7, 0.3, 0] @ means))
    assert best_shares(means, target, ones) == pytest.approx([0.7, 0.3, 0], abs=0.02)
    risks = rng.random((3, 20_000))
    target = pd.Series(rng.random(20_000) < [0.7, 0.3, 0] @ risks, dtype="category")
    chances = np.stack([1 - risks, risks], axis=-1)
    assert best_shares(chances, target, ones) == pytest.approx([0.7, 0.3, 0], abs=0.03)


def test_balance_boosting_stops_at_the_best_balance():
    x, arms, _ = curved(1500, 0)

    def imbalance(chances):
        weights = 1 / chances[np.arange(len(x)), arms.cat.codes]
        means = [np.average(x[arms == arm], 0, weights[arms == arm]) for arm in "abc"]
        spread = np.sqrt(x.groupby(arms, observed=True).var(ddof=0).mean())
        return (np.ptp(means, axis=0) / spread).max()

    fitted = BalanceBoosting(trees=60).fit(x, arms, None, ex.Context())
    every = list(map(imbalance, fitted.estimator.staged_predict_proba(x.to_numpy())))
    assert imbalance(fitted.predict(x)) == pytest.approx(min(every)) and min(every) < every[0] / 3


def test_cross_fitting_never_shows_a_learner_its_own_row():
    x, arms, _ = curved(600, 0)
    memory = ex.build("learner", KNeighborsClassifier(1))
    alone, crossed = (ex.cross_fit(memory, x, arms, None, folds, ex.Context()) for folds in (1, 5))
    assert (alone.held_out().argmax(axis=1) == arms.cat.codes).all()
    assert (crossed.held_out().argmax(axis=1) == arms.cat.codes).mean() < 0.5
    assert np.array_equal(crossed.predict(x[::-1]), crossed.held_out()[::-1])
    assert np.ptp(pd.crosstab(crossed.folds, arms).to_numpy(), axis=0).max() <= 1


@pytest.mark.parametrize("name", NAMES)
def test_a_lone_class_or_no_features_give_proper_chances(name):
    x, arms, _ = curved(60, 0)
    arms = arms.cat.add_categories(["once", "never"]).mask(arms.index == 0, "once")
    small = {"trees": 10} if name in NAMES[2:5] else {}
    for features in (x, x[[]]):
        learner = ex.build("learner", {"use": name, **small})
        chances = ex.cross_fit(learner, features, arms, None, 3, ex.Context()).held_out()
        assert chances.shape == (60, 5) and chances.sum(axis=1) == pytest.approx(1)


def test_scikit_learn_estimators_work_as_they_are():
    study = ex.Study(arms_table(), "y", "arm", ["x", "site"])

    def means(propensity, **more):
        analysis = ex.Analysis(propensity=propensity, estimands="targeted_effects", **more)
        return analysis.run(study, seed=1, progress=False).table["estimate"].tolist()

    pipeline = make_pipeline(StandardScaler(), LogisticRegression(C=1e4))
    own = means("glm", regression="glm")
    assert means(pipeline, regression=LinearRegression()) == pytest.approx(own, abs=0.002)
    columns = make_column_transformer((OneHotEncoder(), ["site"]), remainder="passthrough")
    pipeline = make_pipeline(columns, LogisticRegression(C=1e4))
    assert means(pipeline, regression="glm") == pytest.approx(own, abs=0.002)
    named = {"use": "scikit_learn", "estimator": "ExtraTreesClassifier"}
    forest = {"n_estimators": 5, "min_samples_leaf": 30}
    assert means(named | {"settings": forest}, regression="glm") == means(
        ExtraTreesClassifier(**forest), regression="glm"
    )
    with pytest.raises(ex.InputError, match="LinearRegression has no `predict_proba`"):
        means(LinearRegression())
    with pytest.raises(ex.InputError, match="is a classifier, but the outcome is continuous"):
        means("glm", regression=LogisticRegression())
