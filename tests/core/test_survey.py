import attrs
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import exposura as ex
from exposura.resampling import RaoWu
from exposura.simulations import ClusterSample
from helpers import BY_SCORES, GroupMeans, agrees, linear_table, quick, row, run, shared

DESIGN = {"weights": "weight", "strata": "stratum", "cluster": "psu"}
TREATED = {"use": "average_effect", "intervention": {"set": 1}, "reference": {"set": 0}}
SMALL = {"bart": {"trees": 50}, "sepbart": {"exposure_trees": 30}, "bkmr": {"knots": 30}}
MODELS = {
    **{name: {"model": quick(name, **SMALL.get(name, {}))} for name in ("glm", *SMALL)},
    "causal_forest": {"model": quick("causal_forest"), "propensity": "glm"},
}
WAYS = {name: {**parts, "estimands": "level_effects"} for name, parts in MODELS.items()} | BY_SCORES


def effect(way, table, covariates="x", **design):
    study = ex.Study(table, "y", "a", covariates, **design)
    return ex.Analysis(**WAYS[way]).run(study, seed=1, progress=False).table.iloc[0]


def survey_table(rows=600, seed=0, **settings):
    return ClusterSample(**settings).sample(rows, seed).original


@pytest.mark.parametrize("way", WAYS)
def test_weights_define_the_population_whatever_their_unit(way):
    rng, rare = np.random.default_rng(0), np.arange(800) % 2
    table = pd.DataFrame({"a": rng.integers(2, size=800), "x": rng.normal(size=800)})
    table = table.assign(y=rng.normal(table["a"] * (1 + 4 * rare), 0.3), w=9.0 - 8 * rare)
    found = effect(way, table, weights="w")
    assert agrees(found, 1.4, 0.1)
    assert effect(way, table.assign(w=1000 * table["w"]), weights="w").equals(found)


def repeated_people(binary=False):
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"a": rng.integers(2, size=200), "x": rng.normal(size=200)})
    people = people.assign(
        y=rng.normal(people["a"] + people["x"]), id=[f"p{k}" for k in range(200)]
    )
    visits = people.loc[people.index.repeat(5)].sample(frac=1, random_state=0)
    if binary:
        return people.assign(y=people["y"] > 0.5), visits.assign(y=visits["y"] > 0.5)
    return people, visits.assign(y=rng.normal(visits["y"], 0.02))


@pytest.mark.parametrize(
    ("way", "binary"), [*((way, False) for way in WAYS), ("glm", True), ("bart", True)]
)
def test_five_visits_tell_no_more_than_one(way, binary):
    people, visits = repeated_people(binary)
    once, often = effect(way, people), effect(way, visits, cluster="id")
    assert often["se"] == pytest.approx(once["se"], rel=0.25)
    assert often["estimate"] == pytest.approx(once["estimate"], abs=once["se"])


@pytest.mark.parametrize("estimand", ["targeted_effects", "weighted_effects", "regional_effect"])
def test_no_person_spans_folds_even_inside_a_learner(estimand):
    visits, seen = repeated_people()[1], []

    @attrs.frozen
    class Spy(ex.NuisanceLearner):
        name = "spy"

        def fit(self, features, target, weights, context):
            seen.append(features["x"].value_counts())
            return ex.build("learner", "glm").fit(features, target, weights, context)

    learner = {"use": "super_learner", "learners": [Spy()]}
    asked = {"use": estimand, **({"region": "a <= 0", "folds": 3} if "region" in estimand else {})}
    analysis = ex.Analysis(propensity=learner, regression=learner, estimands=asked)
    analysis.run(ex.Study(visits, "y", "a", "x", cluster="id"), seed=1, progress=False)
    assert min(map(len, seen)) < 200 and all((counts == 5).all() for counts in seen)


def test_a_search_does_not_take_repeats_for_evidence():
    found = 0
    for seed in range(10):
        people = linear_table(150, seed).assign(y=np.random.default_rng(seed + 99).normal(size=150))
        study = ex.Study(
            people.loc[people.index.repeat(5)].reset_index(), "y", ["a", "b"], "x", cluster="index"
        )
        asked = {"use": "regional_effect", "folds": 3, "cuts": 8}
        analysis = ex.Analysis(propensity="glm", regression="glm", estimands=asked)
        found += analysis.run(study, seed=1, progress=False).table["estimate"].notna().any()
    assert found <= 1


@pytest.mark.parametrize("way", [*BY_SCORES, "glm"])
def test_crude_risks_are_those_of_r_survey(way):
    table = ex.read_table(shared("nhanes_smoking_mortality.csv"))
    study = ex.Study(table, "death_5y", "smoking", **DESIGN | {"weights": "weight_interview_2yr"})
    result = ex.Analysis(**WAYS[way]).run(study, seed=1, progress=False)
    risks = result.table.query("scale == 'mean'")
    assert list(risks["estimate"]) == pytest.approx([0.04609, 0.08334, 0.03875], abs=2e-5)
    assert list(risks["se"]) == pytest.approx([0.00397, 0.00760, 0.00337], rel=0.1)


def test_glm_has_the_cluster_robust_errors_of_statsmodels():
    table = survey_table(3000, strata=60).assign(site=lambda t: 2 * t["stratum"] + t["psu"])
    peer = sm.WLS(table["y"], sm.add_constant(table[["a", "x"]]), table["weight"])
    peer = peer.fit(cov_type="cluster", cov_kwds={"groups": table["site"]})
    found = effect("glm", table, weights="weight", cluster="site")
    assert found["estimate"] == pytest.approx(peer.params["a"], rel=1e-6)
    assert found["se"] == pytest.approx(peer.bse["a"], rel=0.06)


def test_rao_wu_weights_give_the_variance_of_the_design():
    table = survey_table().assign(psu=lambda t: t["psu"] + 2 * (t["x"] > 0) * (t["stratum"] > 9))
    study = ex.Study(table.query("stratum > 0 or psu == 0"), "y", "a", **DESIGN)
    parts = study.weights * (study.outcomes - np.average(study.outcomes, weights=study.weights))
    totals = RaoWu(20_000, study, False, np.random.default_rng(0)).of() @ parts
    by_hand = 0
    for _, own in pd.Series(parts).groupby([study.strata, study.clusters]).sum().groupby(level=0):
        by_hand += len(own) * own.var() if len(own) > 1 else own.sum() ** 2
    assert study.covariance(parts[:, None]).item() == pytest.approx(by_hand)
    assert totals.var() == pytest.approx(by_hand, rel=0.04)


def test_a_level_keeps_the_clusters_that_have_none_of_its_rows():
    table = survey_table().assign(part=lambda t: (t["psu"] == 0) | (t["stratum"] > 7))
    whole = ex.Study(table, "y", "a", **DESIGN)
    part, values = whole.split("part")[True], whole.outcomes[:, None]
    inside = table[["part"]].to_numpy()
    assert part.covariance(values[inside[:, 0]]) == pytest.approx(whole.covariance(values * inside))


def test_a_point_fit_that_declares_clusters_is_refitted_to_whole_ones():
    @attrs.frozen
    class Declared(GroupMeans):
        designs = ("cluster",)

    people, visits = repeated_people()
    once, often = run(people, GroupMeans(), TREATED), run(visits, Declared(), TREATED, cluster="id")
    assert often.table["se"][0] == pytest.approx(once.table["se"][0], rel=0.15)


def test_every_estimand_answers_under_a_design_with_gaps():
    table = survey_table(300, exposure="continuous").assign(b=lambda t: t["x"] ** 2 > 1)
    table = table.assign(y=table["y"] > 1, x=table["x"].mask(table.index % 10 == 0))
    asked = ["response_curves", "heterogeneity_importance", "exposure_importance", "shapley"]
    asked += ["relative_risks", "attributable_fraction", "level_effects", "conditional_effect"]
    analysis = ex.Analysis(model=quick("bart", trees=20, draws=20), estimands=asked)
    study = ex.Study(table, "y", ["a", "b"], "x", **DESIGN)
    result = analysis.run(study, seed=1, imputations=2, progress=False)
    assert result.table[["estimate", "lower", "upper"]].notna().all().all()
    assert any("precedes exposure" in note for note in result.notes)
    assert len(result.predict(table.dropna()[:3])) == 3
    with pytest.raises(ex.InputError, match="needs a positive 'weight'"):
        result.predict(table.dropna().drop(columns="weight"))


def test_a_model_beside_it_does_not_change_what_weighting_adjusts_for():
    study, asked = ex.Study(survey_table(), "y", "a", "x", **DESIGN), "weighted_effects"
    tables = [
        ex.Analysis(model=model, propensity="glm", estimands=asked).run(study, seed=1).table
        for model in (None, quick("bart", trees=5, draws=5))
    ]
    assert tables[0].equals(tables[1])


def test_rows_of_no_weight_are_dropped_and_percentiles_are_weighted():
    table = pd.DataFrame(
        {"y": np.arange(22.0) ** 2, "a": range(22), "w": [0, None, *[9] * 10, *[1] * 10]}
    )
    study = ex.Study(table, "y", "a", weights="w")
    assert (len(study), study.quantile("a", 0.5)) == (20, 7)
    assert "a positive w 2" in study.notes[0]


@pytest.mark.parametrize(
    ("changes", "design", "model", "complaint"),
    [
        ({"weight": -1.0}, DESIGN, "glm", "cannot be negative"),
        ({"weight": "heavy"}, DESIGN, "glm", "'weight' should hold finite numbers"),
        ({"psu": lambda t: t["psu"].mask(t.index == 3)}, DESIGN, "glm", "1 of the rows used lack"),
        ({}, {"cluster": "psu"}, "glm", "only 1 degrees"),
        ({}, {"cluster": "pus"}, "glm", "Did you mean 'psu'"),
        ({"y": lambda t: t["y"] > 1}, {**DESIGN, "prevalence": 0.1}, "glm", "case-control"),
        ({}, DESIGN, "horseshoe", "cannot honour a study's `weights`.*'glm'"),
        ({}, {"cluster": "stratum"}, GroupMeans(), "cannot honour a study's `cluster`"),
        ({"weight": lambda t: 1 + 5 * t["a"]}, DESIGN, "bart", "the weights follow 'a'.*'glm'"),
    ],
)
def test_refusals(changes, design, model, complaint):
    with pytest.raises(ex.InputError, match=complaint):
        run(survey_table().assign(**changes), model, TREATED, **design)


def test_the_regional_effect_is_the_populations():
    table = survey_table(4000, exposure="continuous", strata=50)
    asked = {"use": "regional_effect", "region": "a <= 0"}
    analysis = ex.Analysis(propensity="glm", regression="glm", estimands=asked)
    result = analysis.run(ex.Study(table, "y", "a", "x", **DESIGN), seed=1, progress=False)
    assert agrees(row(result, scale="difference"), -0.7, 0.06)


@pytest.mark.parametrize("binary", [False, True])
def test_a_forests_interval_allows_for_effects_that_differ_between_clusters(binary):
    table = survey_table(2400, effect_spread=1.5)
    table = table.assign(y=table["y"] > 1) if binary else table
    forest, design = (
        effect(way, table, cluster="psu", strata="stratum") for way in ("bart", "glm")
    )
    assert forest["se"] > 0.75 * design["se"]


def test_a_covariate_that_tells_the_weight_keeps_its_importance():
    rng, rare = np.random.default_rng(0), np.arange(600) % 2
    table = pd.DataFrame({"a": rng.normal(size=600), "x": rng.normal(size=600), "rare": rare})
    table = table.assign(y=rng.normal(table["a"] * (1 + 4 * rare)), w=9.0 - 8 * rare)
    model, given = (
        quick("sepbart", exposure_trees=20),
        {"covariates": ["rare", "x"], "weights": "w"},
    )
    for noise in (0, 0.3):
        weighted = table.assign(w=table["w"] * rng.lognormal(0, noise, 600))
        result = run(weighted, model, "heterogeneity_importance", **given)
        assert row(result, variable="rare")["estimate"] > 0.9
        assert ("sampling weight" in set(result.table["variable"])) == bool(noise)


def test_a_persons_gap_is_imputed_once_and_still_removes_confounding():
    rng = np.random.default_rng(0)
    a, z = rng.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 300).T
    people = pd.DataFrame({"y": rng.normal(2 * z, 0.3), "a": a, "z": z, "id": range(300)})
    visits = people.assign(z=people["z"].mask(rng.random(300) < 0.35)).loc[np.arange(300).repeat(4)]
    result = run(
        visits.assign(y=rng.normal(visits["y"], 0.05)), "glm", TREATED, covariates="z", cluster="id"
    )
    assert agrees(result.table.iloc[0], 0, 0.1)
    assert result.fit.study.table["z"].groupby(level=0).nunique().max() == 1


def test_weights_that_follow_the_event_are_refused_by_a_forest():
    table = survey_table().assign(
        y=lambda t: t["y"] > 2, weight=lambda t: t["weight"] / (1 + 9 * t["y"])
    )
    with pytest.raises(ex.InputError, match="the weights follow 'y'"):
        run(table, "bart", TREATED, covariates="x", **DESIGN)
    with pytest.raises(ex.InputError, match="ignores `weights`"):
        run(table, "glm", {"use": "relative_risks", "approximation": "odds_ratio"}, **DESIGN)
