import numpy as np
import pandas as pd
import pytest

import exposura as ex
from exposura.simulations import RiskFactors, evaluate
from exposura.simulations.scenario import Oracle
from exposura_plugins.attribution import AttributableFraction, RelativeRisks, e_value
from helpers import InSample, quick, row, run, shared

SCENARIO = RiskFactors(0.2)
ROLES = {"exposures": ["pressure", "lipid", "smoker"], "covariates": ["age", "sex"]}
LOW = {"pressure": -1, "lipid": 1, "smoker": 0}


def odds(risks):
    return risks / (1 - risks)


def test_e_values_are_those_of_vanderweele_and_ding():
    assert [e_value(3.9), e_value(1.8), e_value(0.8), e_value(1)] == pytest.approx(
        [7.26, 3, 1.81, 1], abs=0.005
    )


def test_ratios_and_fractions_equal_their_definitions():
    table = SCENARIO.population(2000, 0).table
    asked = RelativeRisks(), AttributableFraction(profile=LOW)
    result = run(table, Oracle(SCENARIO), *asked, **ROLES)
    high, low = (SCENARIO.mean(table.assign(lipid=table["lipid"].quantile(p))) for p in (0.9, 0.1))
    observed, profiled = SCENARIO.mean(table), SCENARIO.mean(table.assign(**LOW))
    assert result.findings[0].estimates[1].draws.fixed == pytest.approx(high.mean() / low.mean())
    share = result.findings[1].estimates[0].draws.fixed
    assert share == pytest.approx(1 - profiled.mean() / observed.mean())
    each = result.tables["relative_risks_rows"].query("variable == 'lipid'")["estimate"]
    assert each.to_numpy() == pytest.approx(high / low)
    each = result.tables["attributable_fraction_rows"]["estimate"]
    assert each.to_numpy() == pytest.approx(1 - profiled / observed)
    assert row(result, variable="smoker")[["intervention", "reference"]].tolist() == ["1", "0"]
    lipid = row(result, variable="lipid")
    assert lipid["e_value_limit"] == e_value(lipid["upper"])


def test_the_approximation_is_the_reports_formulas():
    study = SCENARIO.sample(2000, 0)
    (control, case), table = study.stratum_weights(), study.table
    asked = (
        RelativeRisks(approximation="odds_ratio", contrasts={"smoker": [1, 0]}),
        AttributableFraction(approximation="odds_ratio", profile=LOW),
    )
    result = run(table, InSample(SCENARIO, control / case), *asked, **ROLES, prevalence=0.2)
    yes, no, low = (SCENARIO.mean(table.assign(**c)) for c in ({"smoker": 1}, {"smoker": 0}, LOW))
    fractions = 1 - odds(low) / odds(SCENARIO.mean(table))
    expected = np.average(odds(yes) / odds(no), weights=no), fractions[table["y"] == 1].mean()
    assert [f.estimates[0].draws.fixed[0, 0] for f in result.findings] == pytest.approx(expected)


def test_sensitivity_equals_a_run_at_that_prevalence():
    table, asked = SCENARIO.sample(800, 0).table, AttributableFraction(profile=LOW)
    result = run(table, "glm", asked, **ROLES, prevalence=0.2)
    lowest = result.tables["attributable_fraction_sensitivity"].iloc[0]
    again = row(run(table, "glm", asked, **ROLES, prevalence=lowest["prevalence"]))
    limits = ["estimate", "lower", "upper"]
    assert lowest[limits].tolist() == pytest.approx(again[limits].tolist(), rel=1e-4)


def test_any_contrast_can_be_asked_for():
    contrasts = {"pressure": [[1, 0], [{"shift": 1}, "observed"]]}
    table = RiskFactors(0.01, linear=True).sample(6000, 0).table
    result = run(table, "glm", RelativeRisks(contrasts=contrasts), **ROLES, prevalence=0.01)
    assert result.table["intervention"].tolist() == ["pressure = 1", "pressure + 1"]
    assert (abs(result.table["estimate"] - np.exp(0.49)) < 4 * result.table["se"]).all()
    with pytest.raises(ex.InputError, match="a value and a reference"):
        RelativeRisks(contrasts={"pressure": 1})


def test_the_constructed_profile_has_the_lower_risks_and_spares_missing_levels():
    table = SCENARIO.population(4000, 0).table
    table["smoker"] = table["smoker"].mask(table.index % 2 == 0)
    asked = "attributable_fraction", "shapley", "relative_risks"
    result = run(table, {"use": "glm", "draws": 200}, *asked, **ROLES, missing="level")
    low, high = table["pressure"].quantile(0.1), table["lipid"].quantile(0.9)
    assert result.table["reference"][0] == f"pressure = {low:.4g}, lipid = {high:.4g}, smoker = 0"
    smoking = result.tables["shapley_rows"].query("variable == 'smoker'")["estimate"].to_numpy()
    assert smoking[::2] == pytest.approx(0) and smoking.max() > 0.1
    assert row(result, estimand="relative_risks", variable="smoker")["intervention"] == "1"
    parts = sum(one.draws.resampled for one in result.findings[1].estimates)
    assert parts == pytest.approx(result.findings[0].estimates[0].draws.resampled)


def test_noise_gives_no_fraction_unless_the_same_rows_choose_the_profile():
    asked = [AttributableFraction(label="split"), AttributableFraction(split=0, label="same")]
    analysis = ex.Analysis(model={"use": "glm", "draws": 20}, estimands=asked)
    found = evaluate(analysis, RiskFactors(0.2, noise=8), rows=800, replicates=20, details=False)
    split, same = found.summary.itertuples()
    assert split.truth == pytest.approx(0, abs=1e-9) and abs(split.bias) < 3 * split.bias_se
    assert same.bias > 5 * same.bias_se


def test_calibration_compares_the_samples_risks_with_its_events():
    table = RiskFactors(0.01, linear=True).sample(4000, 0).table
    result = run(table, {"use": "glm", "draws": 50}, "relative_risks", **ROLES, prevalence=0.01)
    found = result.tables["relative_risks_calibration"]
    assert found["rows"].sum() == 4000 and found["observed"].mean() == pytest.approx(0.5)
    assert found["predicted"].tolist() == pytest.approx(found["observed"].tolist(), abs=0.08)


def test_the_pilot_agrees_with_dbarts():
    table = ex.read_table(shared("nhanes_diabetes_pilot.csv")).rename(columns={"diabetes": "y"})
    roles = {"exposures": ["sbp", "hdl_c", "tot_chol"], "covariates": ["age", "sex", "race"]}
    profile = AttributableFraction(profile={"sbp": 106, "hdl_c": 75, "tot_chol": 244})
    result = run(table, "bart", "relative_risks", profile, **roles, missing="drop")
    dbarts = pd.DataFrame(
        [[1.05, 0.83, 1.34], [0.38, 0.26, 0.51], [0.41, 0.30, 0.53], [0.70, 0.48, 0.84]],
        columns=["estimate", "lower", "upper"],
    )
    errors = (result.table[dbarts.columns] - dbarts).abs().max(axis=1)
    assert len(result.fit.study) == 4399 and result.converged
    assert (errors < (dbarts["upper"] - dbarts["lower"]) / 4).all()


def test_too_few_cases_to_split_are_refused_at_once():
    table = SCENARIO.population(40, 0).table
    with pytest.raises(ex.InputError, match="Give one as `profile`"):
        run(table, quick("bart"), "attributable_fraction", **ROLES)
