import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import subspace_angles
from scipy.stats import ortho_group
from sklearn.decomposition import FactorAnalysis
from statsmodels.multivariate.factor_rotation import rotate_factors

import exposura as ex
from exposura.simulations import DietaryPatterns
from exposura_plugins.factors import Factors, gibbs
from exposura_plugins.factors.rotation import match, orient
from exposura_plugins.quantiles import Quantiles
from helpers import agrees, linear_table, quick, row, shared

SIMPLE = DietaryPatterns(simple=True)


@pytest.fixture(autouse=True)
def short_chains(monkeypatch):
    monkeypatch.setattr("exposura_plugins.factors.mapping.THIN", 1)


def intakes(loadings, rows, seed=0):
    rng, loadings = np.random.default_rng(seed), np.array(loadings, float)
    factors = rng.normal(size=(rows, loadings.shape[1]))
    values = rng.normal(factors @ loadings.T, np.sqrt(1 - (loadings**2).sum(axis=1)))
    table = pd.DataFrame(values).add_prefix("z")
    return ex.Study(table.assign(y=rng.normal(factors[:, 0])), "y", table.columns)


class ByScores(gibbs.Chain):
    """The textbook sampler: it draws every row's scores, and has no move of its own."""

    def _products(self):
        weights, covariance = gibbs.score_weights(self.loadings, self.noise)
        scores = self.root @ weights + self.rng.multivariate_normal([0, 0], covariance, self.rows)
        return self.root.T @ scores, scores.T @ scores

    def _stretch(self, across, within, precisions):
        return across, within


def test_the_sampler_agrees_with_one_that_draws_the_scores():
    values = intakes([[0.8, 0], [0.7, 0.2], [0.6, 0], [0, 0.8], [0.1, 0.7], [0.3, 0.6]], 40).table
    values, rng = values.to_numpy()[:, 1:], np.random.default_rng(0)
    moments = values.T @ values / 40
    start = gibbs.best_fit(np.corrcoef(values.T), 40, 2)
    ours, naive = (
        np.array(
            [(one @ one.T + np.diag(noise))[0] for one, noise in itertools.islice(chain, 6000)]
        )
        for chain in (gibbs.Chain.at(moments, 40, start, rng), ByScores(values, 40, *start, rng))
    )
    assert ours.mean(axis=0) == pytest.approx(naive.mean(axis=0), abs=0.02)
    assert ours.std(axis=0) == pytest.approx(naive.std(axis=0), rel=0.12)


def test_varimax_equals_statsmodels_from_any_rotation():
    loadings = DietaryPatterns().loadings + SIMPLE.loadings
    sizes = np.linalg.norm(loadings, axis=1, keepdims=True)
    theirs, ours = rotate_factors(loadings / sizes, "varimax")[0] * sizes, orient(loadings)
    order, signs = match(theirs, ours)
    assert ours == pytest.approx(theirs[:, order] * signs, abs=2e-3)
    assert orient(loadings @ ortho_group.rvs(4, random_state=0)) == pytest.approx(ours, abs=1e-3)
    assert ((ours**3).sum(axis=0) > 0).all() and (np.diff((ours**2).sum(axis=0)) < 0).all()


def test_the_span_is_recovered_and_seeds_agree_on_order_and_signs():
    scenario = DietaryPatterns()
    study = scenario.sample(2000, 0)
    first, second = (Factors().fit(study, ex.Context(seed)).centre.loadings for seed in (1, 2))
    assert first.shape == (20, 4) and first == pytest.approx(second, abs=0.01)
    assert np.degrees(subspace_angles(first, scenario.loadings).max()) < 5
    values = study.table[list(study.exposures)]
    theirs = FactorAnalysis(4).fit((values - values.mean()) / values.std()).components_
    assert first @ first.T == pytest.approx(theirs.T @ theirs, abs=0.02)


def test_intervals_cover_simple_loadings():
    fitted = Factors().fit(SIMPLE.sample(1000, 0), ex.Context())
    order, signs = match(SIMPLE.loadings, fitted.centre.loadings)
    truth, table = (
        (SIMPLE.loadings[:, order] * signs).ravel(),
        fitted.findings(0.95).table("loadings"),
    )
    assert ((table["lower"] < truth) & (truth < table["upper"])).mean() > 0.87
    assert (table["upper"] - table["lower"]).max() < 0.13


def test_few_columns_get_no_factor_of_noise():
    assert len(Factors().fit(intakes([[0.7]] * 6, 200), ex.Context()).centre.names) == 1
    pairs = intakes([[0.9, 0]] * 2 + [[0, 0.9]] * 2, 500)
    assert len(Factors().fit(pairs, ex.Context()).centre.names) == 2
    with pytest.raises(ex.InputError, match="share no factor"):
        Factors().fit(intakes([[0]] * 6, 200), ex.Context())


def test_logs_and_energy_adjustment_undo_skew_and_appetite():
    study = SIMPLE.sample(1500, 0)
    names, energy = list(study.exposures), np.exp(np.random.default_rng(1).normal(size=1500))
    table = study.table.assign(energy=energy, **np.exp(study.table[names]).mul(energy, axis=0))
    eaten = ex.Study(table, "y", names, "energy")
    plain = Factors(levels=0).fit(study, ex.Context()).transform(study.table)
    adjusted = Factors(levels=0, log=True, energy="energy").fit(eaten, ex.Context())
    assert (
        np.abs(np.corrcoef(plain.T, adjusted.transform(table).T)[:4, 4:]).max(axis=1).min() > 0.99
    )
    assert np.isfinite(adjusted.transform(table[:2].assign(nutrient_1=0))).all().all()
    with pytest.raises(ex.InputError, match="log of 'x1'"):
        Factors(log=True).check(ex.Study(table, "y", [*names, "x1"]))


@pytest.mark.parametrize("model", ["glm", quick("sepbart", exposure_trees=40, draws=30)])
def test_continuous_scores_carry_their_effect_undiluted(model):
    study = intakes([[0.7]] * 5, 2000)
    asked = {"use": "average_effect", "intervention": {"set": 0.5}, "reference": {"set": -0.5}}
    analysis = ex.Analysis(mapping=Factors(levels=0), model=model, estimands=asked)
    result = analysis.run(study, seed=1, progress=False)
    assert agrees(row(result), 1, 0.1) and len(result.fit.members) == 5
    weights = [member.mapping.weights for member in result.fit.members]
    assert np.std(weights, axis=0).min() > 0


def test_tertiles_apply_to_new_rows_and_are_shared_by_the_levels_of_by():
    study = SIMPLE.sample(600, 0)
    analysis = ex.Analysis(mapping=Factors(versions=1), model="glm", estimands="level_effects")
    repeated = analysis.run(study, seed=1, by="x4", progress=False)
    first, second = (result.fit.mapping for result in repeated.levels.values())
    levels = first.transform(study.table)
    assert first is second and (levels.apply(pd.Series.value_counts) == 200).all().all()
    assert first.transform(study.table[5:6]).equals(levels[5:6])
    assert first.labels()["factor_1"].count("nutrient_") == 3
    assert all(
        repeated.levels[0].figure(f"mapping_{name}").axes for name in ("loadings", "variance")
    )


def test_quantiles_cut_each_exposure_and_survive_ties():
    table = linear_table(400).assign(
        b=lambda t: t["b"].clip(upper=-0.3), c=lambda t: t["x"].clip(0.5)
    )
    study = ex.Study(table, "y", ["a", "b", "c", "group"])
    fitted = Quantiles().fit(study, ex.Context())
    levels = fitted.transform(study.table)
    assert levels["a"].tolist() == pd.qcut(table["a"], 4, ["q1", "q2", "q3", "q4"]).tolist()
    assert set(levels["b"][table["b"] == -0.3]) == {"q4"} and set(levels["c"]) == {"q1", "q3", "q4"}
    assert (
        levels["group"].equals(study.table["group"]) and "'b', 'c' with fewer" in fitted.describe()
    )


def test_nhanes_nutrients_give_the_known_patterns():
    table = ex.read_table(shared("nhanes_nutrients.csv"))
    nutrients = table.columns[-65:]
    raw = Factors(factors=2).fit(ex.Study(table, "bmi", nutrients), ex.Context())
    assert {"total_folate_ug", "total_fat_g"} <= set(raw.collinear)
    parts = nutrients[~nutrients.str.contains("fat_g|total_folate|dfe|rae")]
    mapping = Factors(factors=6, log=True, energy="energy_kcal")
    fitted = mapping.fit(ex.Study(table, "bmi", parts), ex.Context())
    loadings = pd.DataFrame(fitted.centre.loadings, fitted.centre.preparation.names)
    markers = [
        "sfa_4_0_g",
        "fiber_g",
        "vitamin_b12_ug",
        "cholesterol_mg",
        "mufa_18_1_g",
        "pufa_22_6_g",
    ]
    assert loadings.loc[markers].idxmax(axis=1).nunique() == 6
