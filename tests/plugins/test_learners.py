import attrs
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import softmax
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import exposura as ex
from exposura_plugins.learners import (
    BalanceBoosting,
    Boosting,
    ElasticNet,
    Regression,
    SuperLearner,
)
from exposura_plugins.learners.booster import Booster
from exposura_plugins.learners.encoding import Encoder
from exposura_plugins.learners.stacking import best_shares
from helpers import arms_table

NAMES = ["glm", "elastic_net", "random_forest", "boosting", "balance_boosting", "super_learner"]
LIKE = {"min_samples_leaf": 10, "max_bins": 63}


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


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize("depth", [1, 3, 7])
def test_boosting_agrees_with_scikit_learn(classes, depth):
    """With few values, since its bins for many vary between versions."""
    (x, arms, _), rng = curved(2000, 0), np.random.default_rng(0)
    x = x.round(1).clip(-3, 3).assign(site=pd.cut(x.u, 5), sex=pd.cut(x.v, 2))
    codes, held = arms.cat.codes.clip(upper=max(classes - 1, 1)), rng.random(2000) < 0.2
    values, weights = codes if classes else codes + x.w, rng.exponential(size=2000)
    target = values.astype("category") if classes else values
    booster = Booster(Boosting(depth=depth), x, target, weights, held, ridge=5)
    while booster.grow(7):
        pass
    kind = HistGradientBoostingClassifier if classes else HistGradientBoostingRegressor
    stopping = {"n_iter_no_change": 8, "tol": 1e-4 * (1 if classes else values.var(ddof=0))}
    sizes = {"learning_rate": 0.15, "max_iter": 300, "max_depth": depth, "l2_regularization": 5}
    matrix, theirs = Encoder.of(x).matrix(x), kind(early_stopping=True, **stopping, **sizes, **LIKE)
    judged = {"X_val": matrix[held], "y_val": values[held], "sample_weight_val": weights[held]}
    theirs.fit(matrix[~held], values[~held], weights[~held], **judged)
    expected = (theirs.predict_proba if classes else theirs.predict)(matrix[~held])
    assert booster.done == theirs.n_iter_
    assert booster.predictor(booster.done).predict(x[~held]) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("lasso", [0, 0.5])
def test_penalised_chances_are_at_their_optimum(classes, lasso):
    (x, arms, _), weights = curved(500, 0), np.random.default_rng(0).exponential(size=500)
    arms, standard = arms.cat.codes.clip(upper=classes - 1), (x - x.mean()) / x.std(ddof=0)
    learner = ElasticNet(penalty=0.1, lasso=lasso) if lasso else Regression(penalty=50)
    fitted = learner.fit(x, arms.astype("category"), weights, ex.Context())
    residuals = (np.eye(classes)[arms] - fitted.predict(x)).T * weights / weights.mean()
    slopes, scores = getattr(fitted, "plain", fitted).slopes, residuals @ standard.to_numpy() / 50
    left = (scores - (1 - lasso) * slopes)[int(classes == 2) :]
    slopes = slopes[int(classes == 2) :]
    assert residuals.mean(axis=1) == pytest.approx(0, abs=1e-3) and (slopes == 0).any() == (
        lasso > 0
    )
    assert left[slopes != 0] == pytest.approx(lasso * np.sign(slopes[slopes != 0]), abs=0.01)
    assert np.abs(left).max() < lasso + 0.01


@pytest.mark.parametrize("learner", [Regression(penalty=0.1), BalanceBoosting(trees=60)])
def test_a_constant_column_changes_nothing(learner):
    (x, arms, _), weights = curved(1000, 0), np.random.default_rng(0).uniform(0.5, 2, 1000)
    without, beside = (
        learner.fit(own, arms, weights, ex.Context()) for own in (x, x.assign(c=0.1))
    )
    assert beside.predict(x.assign(c=1.1)) == pytest.approx(without.predict(x), abs=1e-6)


def test_a_level_does_not_hide_a_column_of_like_name():
    x = pd.DataFrame({"diet_fish": [0.0, 1, 2, 5] * 3, "diet": pd.Categorical(["egg", "fish"] * 6)})
    y = x["diet_fish"] + 3 * (x["diet"] == "fish")
    assert Regression().fit(x, y, None, ex.Context()).predict(x) == pytest.approx(y, abs=1e-3)
    earlier = Encoder(**Encoder.migrate(attrs.asdict(Encoder.of(x), recurse=False), 1))
    assert earlier.matrix(x).shape == (12, 1)


def test_an_estimators_own_folds_follow_the_seed():
    x = curved(100, 0)[0]
    search = GridSearchCV(Ridge(), {"alpha": np.logspace(0, 3, 8)}, cv=KFold(2, shuffle=True))
    learner = ex.build("learner", search)
    fits = [learner.fit(x[["u", "v"]], x.w, None, ex.Context()).estimator for _ in "ab"]
    assert fits[0].best_score_ == fits[1].best_score_ and search.cv.random_state is None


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
    x = x.round(1).clip(-3, 3)

    def imbalance(chances):
        weights = 1 / chances[np.arange(len(x)), arms.cat.codes]
        means = [np.average(x[arms == arm], 0, weights[arms == arm]) for arm in "abc"]
        spread = np.sqrt(x.groupby(arms, observed=True).var(ddof=0).mean())
        return (np.ptp(means, axis=0) / spread).max()

    fitted = BalanceBoosting(trees=60).fit(x, arms, None, ex.Context())
    theirs = HistGradientBoostingClassifier(max_iter=60, max_depth=3, early_stopping=False, **LIKE)
    every = list(map(imbalance, theirs.fit(x, arms).staged_predict_proba(x)))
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
