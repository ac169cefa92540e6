"""Case-control sampling, as every estimand must honour it."""

import numpy as np
import pandas as pd
import pytest

import exposura as ex
from exposura.simulations import RiskFactors, plan_sample_size, resample_case_control
from exposura.simulations.scenario import Oracle
from exposura_plugins.effects import AverageEffect
from helpers import MODELS, GroupMeans, InSample, quick, row, run

EXPOSED = AverageEffect(ex.Set(1), ex.Set(0))


def expected_counts():
    """30% exposed, with risks of 1% and 2%: 2,000 cases and 2,000 controls."""
    exposed = [round(2000 * 0.006 / 0.013), round(2000 * 0.294 / 0.987)]
    a = np.concatenate([np.arange(2000) < count for count in exposed])
    return pd.DataFrame({"a": a.astype(int), "y": [1] * 2000 + [0] * 2000})


@pytest.mark.parametrize("model", [*map(quick, MODELS), GroupMeans()])
def test_population_risks_are_recovered_from_expected_counts(model):
    fraction = {"use": "attributable_fraction", "profile": {"a": 0}}
    result = run(expected_counts(), model, EXPOSED, "relative_risks", fraction, prevalence=0.013)
    for estimand, scale, truth in [
        ("average_effect", "ratio", 2),
        ("average_effect", "difference", 0.01),
        ("relative_risks", "ratio", 2),
        ("attributable_fraction", "share", 0.231),
    ]:
        found = row(result, estimand=estimand, scale=scale)
        assert found["estimate"] == pytest.approx(truth, rel=0.05)
    woolf = np.sqrt((1 / expected_counts().value_counts()).sum())
    odds = row(result, scale="odds_ratio")
    assert odds["se"] / odds["estimate"] == pytest.approx(woolf, rel=0.2)


def test_without_a_prevalence_only_odds_ratio_forms_are_given():
    asked = EXPOSED, "relative_risks", {"use": "attributable_fraction", "profile": {"a": 0}}
    result = run(expected_counts(), "glm", *asked, design="case_control")
    odds = 0.02 / 0.98 / (0.01 / 0.99)
    assert result.table["scale"].tolist() == ["odds_ratio", "odds_ratio", "share"]
    fraction = 0.006 / 0.013 * (1 - 1 / odds)
    assert result.table["estimate"].tolist() == pytest.approx([odds, odds, fraction], rel=0.005)
    assert result.table["note"][1:].str.contains("odds-ratio form").all()
    for refused in (lambda: result.estimate("response_curves"), result.predict):
        with pytest.raises(ex.InputError, match="prevalence"):
            refused()


@pytest.mark.parametrize(
    "estimand",
    [
        "average_effect",
        {"use": "conditional_effect", "by": ["sex"]},
        {"use": "response_curves", "pairs": []},
        "heterogeneity_importance",
        "exposure_importance",
        "relative_risks",
        {"use": "shapley", "intervention": {"quantile": 0.75}, "game": "donor"},
        {"use": "positivity", "threshold": 0.15},
    ],
    ids=str,
)
def test_a_sample_of_the_true_surface_answers_as_its_population_does(estimand):
    """The same sample taken as a cohort must not, or the test would show nothing."""
    scenario = RiskFactors(0.05)
    sample, population = scenario.sample(16_000, 0), scenario.population(16_000, 1)
    roles = {"exposures": ["pressure", "lipid"], "covariates": ["smoker", "age", "sex"]}
    control, case = sample.stratum_weights()

    def answer(study, model, **design):
        return run(study.table, model, estimand, **roles, **design).table

    truth = answer(population, Oracle(scenario))
    sizes = truth["estimate"].abs()
    sizes = np.maximum(sizes, sizes.groupby(truth["scale"]).transform("max") / 6)

    def error(table):
        return ((table["estimate"] - truth["estimate"]).abs() / sizes).max()

    found, true = (
        answer(sample, InSample(scenario, control / case), prevalence=0.05),
        truth["estimate"],
    )
    assert list(found["estimate"]) == pytest.approx(
        list(true), rel=0.12, abs=0.02 * abs(true).max()
    )
    assert error(answer(sample, Oracle(scenario))) > 2 * error(found)


def test_cases_and_controls_are_resampled_separately():
    member = run(expected_counts(), "glm", EXPOSED, prevalence=0.013).fit.members[0]
    weights = member.weights.of()
    assert weights[:, :2000].sum(axis=1) / weights.sum(axis=1) == pytest.approx(0.013, rel=1e-3)


def test_levels_of_a_repeated_analysis_get_their_own_prevalence():
    table = expected_counts().assign(b=np.arange(4000) % 3)
    parts = ex.Study(table, "y", "b", prevalence=0.013).split("a")
    assert [part.prevalence for part in parts.values()] == pytest.approx([0.01, 0.02], rel=0.002)


@pytest.mark.parametrize(
    ("design", "message"),
    [
        ({"prevalence": 2}, "between 0 and 1"),
        ({"design": "case control"}, "Did you mean 'case_control'"),
        ({"design": "cohort", "prevalence": 0.1}, "its own prevalence"),
    ],
)
def test_a_bad_design_is_named(design, message):
    with pytest.raises(ex.InputError, match=message):
        ex.Study(expected_counts(), "y", "a", **design)


def test_planning_shows_precision_growing_with_the_size():
    stand_in = RiskFactors(0.2).population(3000, 0)
    drawn = resample_case_control(stand_in, 70, 130, prevalence=0.02, seed=0)
    assert (drawn.outcomes.sum(), len(drawn), drawn.prevalence) == (70, 200, 0.02)
    assert stand_in.design == "cohort"
    mapped = ex.Analysis(
        mapping="quantiles", model={"use": "glm", "draws": 50}, estimands="shapley"
    )
    assert len(mapped.run(drawn, seed=1, progress=False).tables["shapley_rows"]) == 3 * 200
    analysis = ex.Analysis(model={"use": "glm", "draws": 200}, estimands="relative_risks")
    plan = plan_sample_size(analysis, stand_in, [(100, 100), (400, 400)], replicates=12)
    small, large = plan.query("variable == 'lipid'").itertuples()
    assert 1.5 < small.width / large.width < 2.7 and large.power == 1
