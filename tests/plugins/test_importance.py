import attrs
import numpy as np
import pandas as pd
import pytest

import exposura as ex
from exposura.simulations import Mixture
from exposura.simulations.scenario import Oracle
from exposura_plugins.importance import ExposureImportance, HeterogeneityImportance
from exposura_plugins.importance.donors import find_donors
from exposura_plugins.importance.separable import separable_variances
from helpers import agrees, linear_table, quick, row, run


@pytest.fixture(scope="module")
def sepbart():
    table = linear_table(120).assign(z=lambda t: t["x"] ** 2 + np.cos(np.arange(120)))
    table["y"] += table["a"] * (np.sin(2 * table["x"]) + (table["group"] == "west"))
    model = quick("sepbart", draws=10, exposure_trees=30)
    return run(table, model, exposures=["a", "b"], covariates=["x", "group", "z"])


@pytest.mark.parametrize("method", ["independence", "regression"])
def test_the_separable_form_equals_the_full_matrix(sepbart, method):
    member, study, rng = sepbart.fit.members[0], sepbart.fit.study, np.random.default_rng(0)
    table, reference = study.table, ex.Set(0.3)
    donors = find_donors(study, ["x", "group"], ["z"], method, rng)
    products, first = member.surface.products(study.exposures), reference.apply(table[:1], study)
    found = separable_variances(member, products, first, [(["x", "group"], donors)], ex.Context())
    crossed = table[["a", "b"]].merge(table[["x", "group", "z"]], how="cross")

    def effects(rows):  # draws x exposures x covariates
        return member.surface.difference(rows, reference.apply(rows, study)).reshape(-1, 120, 120)

    whole, own = effects(crossed), effects(crossed.assign(z=0.0))
    for variances, weights in zip(found, [member.weights.of(), np.ones((20, 120))], strict=True):
        w = weights / weights.sum(axis=1, keepdims=True)
        centred, left = (v - np.einsum("dki,di->dk", v, w)[..., None] for v in (whole, own))
        if donors is not None:
            left = (own - own[..., donors].mean(axis=-1)) / np.sqrt(1 + 1 / donors.shape[1])
        expected = [np.einsum("dki,dk,di->d", v**2, w, w) for v in (centred, left)]
        assert variances[0] == pytest.approx(np.array(expected), rel=1e-3)


@pytest.mark.parametrize("method", ["independence", "regression", "kernel"])
def test_blocking_agrees_with_the_separable_form(sepbart, method, monkeypatch):
    estimand = HeterogeneityImportance(method=method, reference=[ex.Quantile(0.25), ex.Set(1)])
    exact = sepbart.estimate(estimand).findings[0].estimates
    monkeypatch.setattr(type(sepbart.surface), "products", lambda self, exposures: None)
    for one, other in zip(exact, sepbart.estimate(estimand).findings[0].estimates, strict=True):
        assert one.draws.fixed.mean() == pytest.approx(other.draws.fixed.mean(), rel=0.15, abs=0.02)


@pytest.mark.parametrize(
    ("interaction", "phi", "psi"),
    [
        ("moderate", 0.355, (0.722, 0.278)),
        ("strong", 1.42, (0.722, 0.278)),
        ("violation_1", 0.2306, (0.607, 0.607)),
        ("violation_2", 0.125, (0.543, 0.543)),
    ],
)
def test_the_true_surface_gives_the_known_importance(interaction, phi, psi):
    """φ is the modifier's variance times the main effect's mean square, 1.42 / 0.2877 by "strong".

    The violations' variances are 0.5² ((1 + e⁻²)² / 4 - e⁻²) and 0.35² Φ(1)² (1 - Φ(1)²).
    """
    scenario = Mixture(interaction)
    total, shares = scenario.importance()
    assert list(shares.values()) == pytest.approx([*psi, 0, 0, 0], abs=0.002)
    assert total == pytest.approx(phi, rel=0.01)
    estimand = HeterogeneityImportance(reference=scenario.reference, groups={"both": ["x1", "x2"]})
    analysis = ex.Analysis(model=Oracle(scenario), estimands=estimand)
    found, *parts = analysis.run(scenario.sample(30_000, seed=0), seed=1).findings[0].estimates
    assert found.draws.fixed.mean() == pytest.approx(total, rel=0.05)
    assert [p.draws.fixed.mean() for p in parts] == pytest.approx([*psi, 0, 0, 0, 1], abs=0.03)


@pytest.mark.parametrize(
    ("method", "alone"), [("independence", 1 / 3.6), ("regression", 0.1), ("kernel", 0.1)]
)
def test_correlated_columns_share_their_importance(method, alone):
    """u + v at correlation 0.8 has variance 3.6, of which 1 - 0.8² is u's alone."""
    rng = np.random.default_rng(0)
    u, v = rng.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 6000).T
    table = pd.DataFrame({"u": u, "v": v, "a": rng.normal(size=6000)})
    settings = {"method": method, "groups": {"both": ["u", "v"]}}
    table["y"] = u + v + rng.normal(0, 0.1, 6000)
    model = {"use": "glm", "draws": 200}
    exposures = run(table, model, ExposureImportance(**settings), exposures=["u", "v"])
    table["y"] *= table["a"]
    estimand = HeterogeneityImportance(**settings, reference=ex.Set(0))
    modifiers = run(table, model | {"modifiers": ["u", "v"]}, estimand, covariates=["u", "v"])
    for result in (exposures, modifiers):
        assert agrees(row(result, variable=""), 3.6, 0.2) and row(result, variable="")["note"] == ""
        assert agrees(row(result, variable="u"), alone, 0.02)
        assert row(result, variable="both")["estimate"] == pytest.approx(1)


@pytest.mark.parametrize("name", ["glm", "bart", "sepbart"])
def test_noise_is_not_ranked(name):
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(500, 26))).add_prefix("n").rename(columns={"n25": "y"})
    names, model = list(noise.columns[:25]), quick(name, **{} if name == "glm" else {"draws": 60})
    exposures = run(noise, model, "exposure_importance", exposures=names)
    model |= {"modifiers": ["x", "b", "group"]} if name == "glm" else {}
    equal = run(linear_table(), model, "heterogeneity_importance", covariates=["x", "b", "group"])
    for result in (exposures, equal):
        assert result.table["note"].str.contains("should not be ranked").all()
        assert not result.findings[0].table("tests")["differs"].any()
        shares = result.table.query("scale == 'share'")
        assert shares["lower"].min() >= 0 and shares["upper"].max() <= 1


@pytest.mark.parametrize("binary", [False, True])
def test_sepbart_finds_the_one_modifier(binary):
    table = linear_table(1500).assign(
        y=lambda t: t["a"] * (1 + t["b"]) + t["y"] - 2 * t["a"] + t["b"] - t["x"]
    )
    table["y"] = table["y"] > 0 if binary else table["y"]
    model = quick("sepbart", draws=50, exposure_trees=50)
    result = run(table, model, "heterogeneity_importance", covariates=["x", "b", "group"])
    assert row(result, variable="b")["lower"] > 0.8
    tests = result.tables["heterogeneity_importance_tests"].set_index(["first", "second"])
    assert tests["differs"].to_dict() == {
        ("x", "b"): True,
        ("x", "group"): False,
        ("b", "group"): True,
    }


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("glm", {}, "vary with no covariate.*that fit: 'bart'"),
        ("bart", {"groups": {"g": ["a"]}}, "Unknown column in `groups`: 'a'"),
        ("bart", {"groups": {"x": ["x"]}}, "not a column's"),
        ("bart", {"reference": "observed"}, "must fix every exposure"),
    ],
)
def test_meaningless_requests_are_refused(model, settings, message):
    with pytest.raises(ex.InputError, match=message):
        run(
            linear_table(),
            model,
            attrs.evolve(HeterogeneityImportance(), **settings),
            covariates="x",
        )


def test_blocked_intervals_carry_the_sampling_of_covariates_and_exposures():
    """y = a x, so φ = Var(x) E[a²] = 1, and nearly all its error is from sampling those two."""
    estimand, found = HeterogeneityImportance(reference=ex.Set(0)), []
    for seed in range(60):
        a, x, noise = np.random.default_rng(seed).normal(size=(3, 300))
        table = pd.DataFrame({"a": a, "x": x, "y": a * x + 0.3 * noise})
        model = {"use": "glm", "modifiers": "x", "draws": 100}
        found.append(row(run(table, model, estimand, covariates="x"), variable=""))
    found = pd.DataFrame(found)
    assert found["se"].mean() == pytest.approx(found["estimate"].std(), rel=0.25)


def test_a_risk_difference_varies_with_covariates_that_are_not_modifiers():
    table = linear_table(2000).assign(
        y=lambda t: t["a"] + 2 * t["b"] + t["y"] - 2 * t["a"] + t["b"] - t["x"] > 2
    )
    model = {"use": "glm", "modifiers": "x", "draws": 200}
    result = run(table, model, "heterogeneity_importance", covariates=["x", "b"])
    assert row(result, variable="b")["estimate"] > 0.9


def test_shares_of_exactly_nothing_are_not_numbers():
    analysis = ex.Analysis(model=Oracle(Mixture("none")), estimands="heterogeneity_importance")
    assert analysis.run(Mixture("none").sample(100, seed=0)).table["estimate"][1:].isna().all()


def test_donors_do_not_learn_a_rows_own_value():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 17))).add_prefix("x")
    study = ex.Study(table, "x0", "x1", table.columns[2:])
    donors = find_donors(study, ["x1"], study.covariates, "regression", np.random.default_rng(0))
    assert abs(np.corrcoef(table["x1"], table["x1"].to_numpy()[donors[:, 0]])[0, 1]) < 0.1
