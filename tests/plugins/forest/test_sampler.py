"""The sampler against the prior, against exact enumeration, and by simulation-based calibration."""

import itertools

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import naive_forest as naive
from exposura_plugins.forest import Term, Wave
from exposura_plugins.forest.chain import Chain, plant
from exposura_plugins.forest.draws import join
from exposura_plugins.forest.encoding import Encoding
from exposura_plugins.forest.kernels import layout
from exposura_plugins.forest.kernels.layout import Clusters

LEVEL = 1e-4  # of each of about 80 tests, so that a right sampler fails one time in a hundred
LEARNT = {"learn_scale": True, "scale": 0.7, "largest_scale": 2.0}
MODELS = {
    "hard": [Term(["u", "v", "kind"], 3)],
    "hard, multiplied": [
        Term(["u", "kind"], 2, multiplier=lambda rows: rows["v"].clip(0), sparse=True, **LEARNT)
    ],
    "soft": [Term(["u", "v", "kind"], 3, soft=True, sparse=True, least_bandwidth=0.1, **LEARNT)],
    "waves": [
        Term(["u", "kind"], 2, soft=True, wave=Wave("v"), proposals=2, **LEARNT),
        Term(["u"], 2, wave=Wave("kind"), scale=0.5, power=1.0),
    ],
}


def small_table(rows=25):
    rng = np.random.default_rng(0)
    kind = pd.Categorical(rng.choice(list("abcd"), rows))
    return pd.DataFrame({"u": rng.random(rows), "v": rng.normal(size=rows), "kind": kind})


@pytest.mark.parametrize("name", MODELS)
def test_without_data_it_draws_from_the_prior(name):
    terms, table, rng = MODELS[name], small_table(), np.random.default_rng(1)
    chain, inputs, outcome = naive.start(terms, table, [], rng)
    encoding, found, expected = Encoding.of(terms, table), [], []
    for _ in range(1500):
        chain, stored = chain.run(inputs, outcome, 300, 300, naive.ignore)
        forest, drawn = (
            chain.forest,
            [naive.draw_term(term, encoding, table, rng) for term in terms],
        )
        tree = naive.unpack(stored, encoding.encode(table), [False] * len(forest.trees))[0][0]
        values = naive.surface_of(terms, table, chain, stored).predict(table[:4])[0]
        first, truth = forest.terms[0], sum(values for values, _ in drawn)
        found.append(
            [
                naive.count_leaves(tree),
                forest.shapes["bandwidth"][0],
                first["scale"],
                first["length"],
            ]
            + [forest.preferences[0, 0] / forest.preferences[0, -1], stored.noise[0]]
            + [values[0], values[1] - values[3]]
        )
        expected.append(
            [*drawn[0][1].values(), naive.draw_noise(rng), truth[0], truth[1] - truth[3]]
        )
    assert stats.ks_2samp(np.round(found, 3), np.round(expected, 3)).pvalue.min() > LEVEL


@pytest.mark.parametrize("name", ["soft", "waves"])
def test_tiles_of_rows_give_the_draws_of_the_whole(name, monkeypatch):
    terms, table = MODELS[name], small_table(2500)
    y = np.random.default_rng(0).normal(np.sin(5 * table["u"]) * table["v"])

    def draws():
        chain, inputs, outcome = naive.start(terms, table, y, np.random.default_rng(1))
        chain, stored = chain.run(inputs, outcome, 12, 1, naive.ignore)
        return naive.surface_of(terms, table, chain, stored).predict(table)

    whole = draws()
    monkeypatch.setattr(layout, "MOST_WHOLE", 100)
    assert draws() == pytest.approx(whole, abs=0.01) and whole[-1].std() > 0.1


def test_one_hard_tree_matches_exact_enumeration():
    """Three values of one column: every tree amounts to one of four partitions of them."""
    table = pd.DataFrame({"x": np.repeat([0.0, 1.0, 2.0], 4)})
    y = np.random.default_rng(0).normal(np.repeat([-0.4, 0.1, 0.5], 4), 0.5)
    term = Term(["x"], 1, scale=1.0, base=0.7, power=1.0)

    def partitions(values, depth):
        """The prior probability of each set of cuts that end up dividing these values."""
        splits, chances = term.base / (1 + depth) * (depth < 7), {}
        chances[frozenset()] = 1 - splits
        for cut in (0, 1) if splits else ():
            left, right = [v for v in values if v <= cut], [v for v in values if v > cut]
            below = partitions(left, depth + 1).items(), partitions(right, depth + 1).items()
            for (one, p), (other, q) in itertools.product(*below):
                cuts = one | other | ({cut} if left and right else set())
                chances[cuts] = chances.get(cuts, 0) + splits / 2 * p * q
        return chances

    exact, means, noises = {}, 0, np.geomspace(1e-3, 50, 400)
    for cuts, prior in partitions([0, 1, 2], 0).items():
        leaf = sum((table["x"].to_numpy() > cut for cut in cuts), np.zeros(12))
        shared, exact[cuts] = 1.0 * (leaf[:, None] == leaf), 0
        for noise in noises:
            covariance = shared + noise * np.eye(12)
            weight = prior * noise * stats.invgamma.pdf(noise, 1.5, scale=0.5844 / 2)
            weight *= stats.multivariate_normal.pdf(y, cov=covariance)
            exact[cuts] += weight
            means += weight * shared @ np.linalg.solve(covariance, y)
    chain, inputs, outcome = naive.start([term], table, y, np.random.default_rng(1))
    chain, stored = chain.run(inputs, outcome, 2_000_000, 20, naive.ignore)
    values, total = (
        naive.surface_of([term], table, chain, stored).predict(table),
        sum(exact.values()),
    )
    steps = np.diff(values[:, ::4]) != 0
    for cuts, weight in exact.items():
        seen = (steps == [0 in cuts, 1 in cuts]).all(axis=1).mean()
        assert seen == pytest.approx(weight / total, abs=0.007)
    assert values.mean(axis=0) == pytest.approx(means / total, abs=0.005)


@pytest.mark.parametrize("probit", [False, True], ids=["gaussian", "probit"])
@pytest.mark.parametrize("name", MODELS)
def test_simulation_based_calibration(name, probit):
    """If data come from the prior, the truth is equally likely to take any rank among the draws."""
    terms, table, rng = MODELS[name], small_table(), np.random.default_rng(2)
    encoding, ranks = Encoding.of(terms, table), []
    for _ in range(400):
        truth = sum(naive.draw_term(term, encoding, table, rng)[0] for term in terms)
        noise = 1 if probit else naive.draw_noise(rng)
        y = rng.normal(truth, np.sqrt(noise))[:20]  # the other rows test prediction
        chain, inputs, outcome = naive.start(terms, table, y > 0 if probit else y, rng, probit)
        chain, _ = chain.run(inputs, outcome, 500, 0, naive.ignore)
        chain, stored = chain.run(inputs, outcome, 19 * 100, 100, naive.ignore)
        values = np.vstack([truth, naive.surface_of(terms, table, chain, stored).predict(table)])
        fit = (
            stats.norm.logcdf(np.sign(y) * values[:, :20]) if probit else (values[:, :20] - y) ** 2
        )
        summaries = [values[:, 0], values[:, 22], values[:, 1] - values[:, 2], fit.sum(axis=1)]
        summaries += [values.std(axis=1), np.r_[noise, stored.noise]]
        untied = np.round(summaries, 4) + 1e-7 * rng.random((6, 20))
        ranks.append((untied[:, 1:] < untied[:, :1]).sum(axis=1))
    counts = [np.bincount(column // 2, minlength=10) for column in np.transpose(ranks)]
    assert stats.chisquare(counts, axis=1).pvalue.min() > LEVEL


@pytest.mark.parametrize("probit", [False, True], ids=["gaussian", "probit"])
@pytest.mark.parametrize("collapsed", [False, True], ids=["plain", "collapsed"])
def test_calibration_with_random_effects(collapsed, probit):
    terms, table = [Term(["u", "kind"], 2, **LEARNT)], small_table(20)
    encoding, ranks, rng = Encoding.of(terms, table), [], np.random.default_rng(3)
    own = np.r_[0:7, 0:6, 0:4, 0:2, 0]
    by = np.float32([np.ones(20), rng.choice([-1, 1], 20) if probit else rng.normal(size=20)])
    squares = np.float32([np.bincount(own, row**2) for row in by])
    clusters = Clusters(np.array([0, 7, 13, 17, 19, 20]), by, squares, collapsed)
    while len(ranks) < 300:
        truth, between = naive.draw_term(terms[0], encoding, table, rng)[0], rng.normal(size=2) ** 2
        between *= [1, 0.1]
        if (within := 1 - between.sum() if probit else naive.draw_noise(rng)) < 0.01 * probit:
            continue
        effects = rng.normal(0, np.sqrt(between), (7, 2))[own].T * by
        y = rng.normal(truth + effects.sum(axis=0), np.sqrt(within))
        _, inputs, outcome = naive.start(terms, table, y > 0 if probit else y, rng, probit)
        chain, outcome = (
            Chain(plant(encoding, rng, clusters), rng),
            outcome._replace(clusters=clusters),
        )
        chain, values, variances = chain.run(inputs, outcome, 400, 0, naive.ignore)[0], [], []
        for _ in range(4):
            chain, stored = chain.run(inputs, outcome, 200, 200, naive.ignore)
            values.append(stored)
            variances.append(chain.forest.noise)
        values = np.vstack(
            [truth, naive.surface_of(terms, table, chain, join(values)).predict(table)]
        )
        summaries = [values[:, 0], values.mean(axis=1), values[:, 1] - values[:, 2]]
        untied = np.vstack([summaries, np.transpose([(within, *between), *variances])])
        untied = untied.round(4) + 1e-7 * rng.random((6, 5))
        ranks.append((untied[:, 1:] < untied[:, :1]).sum(axis=1))
    counts = [np.bincount(column, minlength=5) for column in np.transpose(ranks)]
    assert stats.chisquare(counts, axis=1).pvalue.min() > LEVEL


def fitted_mixture():
    terms, table = [term for terms in MODELS.values() for term in terms], small_table(1100)
    y = np.sin(6 * table["u"]) * table["v"] + table["kind"].cat.codes
    chain, inputs, outcome = naive.start(terms, table, y, np.random.default_rng(0))
    return terms, table, inputs, *chain.run(inputs, outcome, 300, 100, naive.ignore)


@pytest.mark.parametrize("level", [{}, {"u": 0.3, "kind": "b"}], ids=["observed", "set"])
def test_prediction_equals_the_naive_sum_of_trees(level):
    terms, table, _, chain, stored = fitted_mixture()
    encoding, rows = Encoding.of(terms, table), table.assign(**level).astype(table.dtypes)
    inputs, owners = encoding.encode(rows), [term for term in terms for _ in range(term.trees)]
    expected = np.zeros((3, len(rows)))
    for draw, trees in enumerate(naive.unpack(stored, inputs, [term.soft for term in owners])):
        for term, tree, shape in zip(owners, trees, stored.shapes[draw], strict=True):
            values = naive.evaluate(tree, inputs, shape["bandwidth"])
            if term.wave == Wave("v"):
                values *= naive.cosine(inputs.scores[1, :1100], shape["frequency"], shape["phase"])
            elif term.wave:
                key = int(shape["subset"])
                values *= 2.0 * ((key ^ key >> 16) >> rows["kind"].cat.codes.to_numpy(int) & 1) - 1
            expected[draw] += values * (term.multiplier(rows) if term.multiplier else 1)
    found = naive.surface_of(terms, table, chain, stored).predict(rows)
    assert found == pytest.approx(expected, abs=2e-4)


def test_versions_of_rows_are_predicted_as_each_is_alone():
    terms, table, _, chain, stored = fitted_mixture()
    surface = naive.surface_of(terms, table, chain, stored)
    changes = [{}, {"u": 0.3}, {"v": -table["v"]}, {"u": 0.3, "kind": "b"}, {}, {"v": 1, "u": 0}]
    versions = [table.assign(**change).astype(table.dtypes) for change in changes]
    alone = np.array([surface.predict(rows) for rows in versions])
    assert surface.predict_versions(pd.concat(versions), 6) == pytest.approx(alone, abs=1e-5)
    for rows, own in zip(versions, alone, strict=True):
        assert surface.difference(rows, table) == pytest.approx(own - alone[0], abs=1e-5)


@pytest.mark.parametrize("exposures", [["u"], ["v"], ["u", "kind"], ["u", "v", "kind"]])
def test_products_equal_predictions_on_crossed_rows(exposures):
    terms, table = MODELS["hard"] + MODELS["soft"] + MODELS["waves"], small_table(12)
    chain, inputs, outcome = naive.start(terms, table, [], np.random.default_rng(0))
    surface = naive.surface_of(terms, table, *chain.run(inputs, outcome, 2000, 20, naive.ignore))
    crossed = table.drop(columns=exposures).merge(table[exposures], how="cross")
    products = surface.products(exposures)
    a, b = products.covariate_factors(table), products.exposure_factors(table)
    found = np.array([products.mean(a(draw).T @ b(draw)).ravel() for draw in range(100)])
    assert found == pytest.approx(surface.predict(crossed), abs=1e-4)
