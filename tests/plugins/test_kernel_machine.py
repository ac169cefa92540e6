"""`bkmr` against the exact Gaussian process, summed over a grid of its settings."""

import itertools

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import ndtr, ndtri
from scipy.stats import rankdata

import exposura as ex
from exposura_plugins.kernel_machine import BKMR
from exposura_plugins.kernel_machine.lowrank import Basis, posterior
from helpers import agrees, row, run, shared


def small(rows=50, seed=0):
    rng = np.random.default_rng(seed)
    a, b, x = rng.normal(size=(3, rows))
    b = 0.6 * a + 0.8 * b
    y = rng.normal(0.7 * np.sin(1.5 * a) + x, 0.7)
    return pd.DataFrame(
        {"y": (y - y.mean()) / y.std(), "a": a, "b": b, "x": x, "site": np.arange(rows) % 7}
    )


def exact(table, rates, signal, shared=0.0):
    """The log marginal likelihood and the mean of the process, from n x n matrices."""
    z, y = ndtri((rankdata(table[["a", "b"]], axis=0) - 0.5) / len(table)), table["y"].to_numpy()
    kernel, linear = (
        signal * (1 + shared) * np.exp(-((z[:, None] - z) ** 2) @ rates),
        np.c_[y**0, table["x"]],
    )
    together = table["site"].to_numpy()[:, None] == table["site"].to_numpy()
    inverse = np.linalg.inv(np.eye(len(y)) + kernel + shared * together)
    information = linear.T @ inverse @ linear
    slopes = np.linalg.solve(information, linear.T @ inverse @ y)
    left = y - linear @ slopes
    size = np.linalg.slogdet(inverse)[1] - np.linalg.slogdet(information)[1]
    density = size / 2 - (0.001 + (len(y) - 2) / 2) * np.log(0.001 + left @ inverse @ left / 2)
    return density, linear @ slopes + kernel @ inverse @ left


@pytest.mark.parametrize("shared", [0.0, 0.8])
@pytest.mark.parametrize("rates", [(0.0, 0.0), (0.02, 0.0), (0.3, 0.1), (1.0, 0.5)])
def test_the_low_rank_likelihood_is_the_exact_one(rates, shared):
    table, rates = small(120), np.array(rates)
    study = ex.Study(table, "y", ["a", "b"], "x", cluster="site" if shared else None)
    problem = BKMR().problem(study, ex.Context())[1]
    found = posterior(
        problem.data, Basis.of(problem.data, rates, problem.outcomes), problem.outcomes, 4.0, shared
    )
    table["x"] = (table["x"] - table["x"].mean()) / table["x"].std()
    assert found.evidence == pytest.approx(exact(table, rates, 4.0, shared)[0], abs=0.1)


@pytest.mark.parametrize("grouped", [False, True])
def test_the_sampler_agrees_with_exact_sums(grouped):
    table, edges = small(), np.geomspace(0.01, 10, 19)
    slab = list(zip(np.sqrt(edges[1:] * edges[:-1]), -np.diff(0.01 / edges), strict=True))
    steps = np.geomspace(0.01, 80, 15)
    signals = list(zip(np.sqrt(steps[1:] * steps[:-1]), -np.diff(np.exp(-steps / 10)), strict=True))
    priors = {0: 1 / 2, 1: 1 / 4, 2: 0} if grouped else {0: 1 / 3, 1: 1 / 6, 2: 1 / 3}
    weights, insides, means = [], [], []
    for (a, p), (b, q), (signal, r) in itertools.product([(0, 1), *slab], [(0, 1), *slab], signals):
        if prior := priors[int(a > 0) + int(b > 0)]:
            density, mean = exact(table, np.array([a, b]), signal)
            weights.append(prior * p * q * r * np.exp(density + 60))
            insides.append([a > 0, b > 0])
            means.append(mean)
    groups = {"both": ["a", "b"]} if grouped else {}
    model = BKMR(groups=groups, knots=60, chains=2, draws=1500, thin=4)
    result = run(table, model, exposures=["a", "b"], covariates="x")
    inclusion = result.tables["model_inclusion"]["inclusion"]
    assert list(inclusion) == pytest.approx(np.average(insides, 0, weights), abs=0.06)
    drawn = result.surface.predict(result.source.table)
    assert np.abs(drawn.mean(axis=0) - np.average(means, 0, weights)).max() < 0.05


def test_probit_risks_agree_with_importance_sampling_from_the_prior():
    table, rng = small(12).assign(y=[0, 1, 0, 0, 1, 1, 0, 1, 0, 1, 1, 1]), np.random.default_rng(0)
    z, total, weight = ndtri((rankdata(table["a"]) - 0.5) / 12), 0, 0
    for _ in range(4000):
        rate = 0.01 / (1 - rng.random()) * (rng.random() < 0.5)
        kernel = (
            25 + rng.exponential(10) * np.exp(-rate * (z[:, None] - z) ** 2) + 1e-8 * np.eye(12)
        )
        risks = ndtr(rng.normal(size=(200, 12)) @ np.linalg.cholesky(kernel).T)
        chances = np.where(table["y"], risks, 1 - risks).prod(axis=1)
        total, weight = total + chances @ risks, weight + chances.sum()
    result = run(table, BKMR(knots=30, chains=2, draws=3000, thin=2))
    drawn = result.surface.predict(result.source.table)
    assert np.abs(drawn.mean(axis=0) - total / weight).max() < 0.03


def test_it_samples_on_until_converged_and_keeps_chains_in_order():
    surface = BKMR(knots=20).fit(ex.Study(small(), "y", ["a", "b"], "x"), ex.Context())
    longer = surface.extend(2, ex.Context())
    before, after = (one.kept.slopes.reshape(4, 250, -1) for one in (surface, longer))
    assert (
        np.array_equal(after[:, :125], before[:, 1::2]) and "1,200 iterations" in longer.describe()
    )


def test_modifiers_let_the_effect_vary():
    table = small(400).assign(sex=lambda t: np.where(t.index % 2, "F", "M"))
    table["y"] = np.random.default_rng(1).normal(table["a"] * (1 + 2 * (table["sex"] == "M")), 0.5)
    asked = {
        "use": "conditional_effect",
        "by": "sex",
        "intervention": {"set": 0.5},
        "reference": {"set": -0.5},
    }
    result = run(table, BKMR(modifiers="sex", chains=2, draws=100), asked, covariates="sex")
    assert agrees(row(result, subgroup="sex = M vs sex = F"), 2, 0.2)


NIEHS = [f"X{k}" for k in range(1, 8)]


def test_it_includes_the_active_niehs_exposures():
    study = ex.Study(ex.read_table(shared("niehs_1.csv")), "Y", NIEHS, "Z")
    result = ex.Analysis(model="bkmr").run(study, seed=1, progress=False)
    included = result.tables["model_inclusion"].query("inclusion > 0.5")["variable"]
    assert list(included) == ["X1", "X2", "X4", "X5", "X7"] and result.converged


def qgcomp(study, **settings):
    asked = {
        "use": "average_effect",
        "intervention": {"set": 2},
        "reference": {"set": 1},
        "weights": True,
    }
    parts = {"mapping": {"use": "quantiles", "scores": True}, "model": {"use": "glm", **settings}}
    return ex.Analysis(**parts, estimands=asked).run(study, seed=1, progress=False)


@pytest.mark.parametrize(("covariates", "sums"), [(["Z"], [6.284, -3.667]), ([], [10.83, -3.684])])
def test_quantile_g_computation_gives_the_published_sums(covariates, sums):
    result = qgcomp(ex.Study(ex.read_table(shared("niehs_1.csv")), "Y", NIEHS, covariates))
    assert list(result.table["estimate"][1:]) == pytest.approx(sums, rel=3e-4)
    weights = result.tables["average_effect_weights"]["weight"]
    assert [weights.clip(lower=0).sum(), weights.clip(upper=0).sum()] == pytest.approx([1, -1])


def test_with_interactions_it_is_the_slope_of_the_marginal_structural_model():
    table = small(400).assign(y=lambda t: t["y"] + t["a"] * t["b"] - t["b"])
    result = qgcomp(ex.Study(table, "y", ["a", "b"], "x"), interactions=True)
    a, b = (pd.qcut(table[name], 4, labels=False) for name in "ab")
    slopes = np.linalg.lstsq(np.c_[a, b, a * b, table["x"], a**0], table["y"])[0]
    means = [slopes[:3] @ [q, q, q * q] for q in range(4)]
    joint, positive, negative = result.table["estimate"]
    assert joint == pytest.approx(np.polyfit(range(4), means, 1)[0], rel=1e-4)
    assert positive + negative == pytest.approx(joint) and negative < 0 < positive


def test_a_group_finds_the_member_that_needs_a_rough_kernel():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400, 2)), columns=["a", "b"])
    table["y"] = rng.normal(table["a"] + 1.8 * np.sin(3 * table["b"]))
    result = run(table, BKMR(groups={"both": ["a", "b"]}, knots=60), exposures=["a", "b"])
    assert list(result.tables["model_inclusion"]["inclusion"] > 0.9) == [False, True]


def test_rare_levels_have_knots():
    levels = np.repeat(list("mnop"), [245, 245, 5, 5])
    study = ex.Study(small(500).assign(b=levels), "y", ["a", "b"])
    for seed in range(10):
        knots = BKMR(knots=30).problem(study, ex.Context(seed))[1].data.knots
        assert (knots[:, 1:] > 1).any(axis=0).all()


def test_a_binary_outcomes_weights_are_those_of_the_log_odds():
    table = small(500).assign(y=lambda t: t["y"] > t["b"])
    result = qgcomp(ex.Study(table, "y", ["a", "b"], "x"))
    scores = [pd.qcut(table[name], 4, labels=False) for name in "ab"]
    peer = sm.Logit(table["y"], np.c_[*scores, table["x"], np.ones(500)]).fit(disp=0)
    parts = result.tables["average_effect_weights"]["estimate"]
    assert list(parts) == pytest.approx(list(peer.params[:2]), rel=0.01)


@pytest.mark.parametrize("rows", range(400, 404))
def test_the_quartiles_of_quartiles_do_not_hang_on_the_number_of_rows(rows):
    analysis = ex.Analysis(mapping="quantiles", model="glm")
    found = analysis.run(ex.Study(small(rows), "y", "a"), seed=1, progress=False).table.iloc[0]
    assert (found["intervention"], found["reference"]) == ("q3", "q1")
