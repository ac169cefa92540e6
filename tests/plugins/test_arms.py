import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.special import expit
from sklearn.dummy import DummyClassifier, DummyRegressor

import exposura as ex
from exposura.simulations import Treatments
from exposura_plugins.arms.levels import within_support
from helpers import BY_SCORES, agrees, arms_table, quick, row, shared, targeted_by_hand

METHODS = {
    **BY_SCORES,
    "regression": {"model": {"use": "glm", "draws": 500}, "estimands": "level_effects"},
}
every_method = pytest.mark.parametrize("method", METHODS)


def ask(table, method, covariates=("x", "site"), roles=None, parts=None, **settings):
    study = ex.Study(table, "y", "arm", covariates, **roles or {})
    given = METHODS[method] | (parts or {})
    analysis = ex.Analysis(**given | {"estimands": {"use": given["estimands"], **settings}})
    return analysis.run(study, seed=1, n_jobs=1, progress=False)


def means(result, column="estimate"):
    return result.table.query("scale == 'mean'").set_index("intervention")[column]


@every_method
@pytest.mark.parametrize("count", [2, 3, 5])
def test_confounded_arms_are_recovered(method, count):
    result = ask(arms_table(3000, count), method)
    assert len(result.table) == count + count * (count - 1) // 2
    assert all(
        agrees(row(result, intervention=a, scale="mean"), k, 0.1) for k, a in enumerate("ab")
    )
    assert agrees(row(result, intervention="b", reference="a"), 1, 0.15)


@pytest.mark.parametrize("method", METHODS)
def test_the_att_is_the_effect_among_the_treated(method):
    table = arms_table(4000).assign(y=lambda t: t["y"] + (t["arm"] == "c") * t["x"])
    parts = {"model": {"use": "glm", "modifiers": "x"}} if method == "regression" else {}
    result = ask(table, method, parts=parts, target="c", reference="c")
    treated = table[table["arm"] == "c"]
    assert treated["x"].mean() > 0.4 and set(result.table["subgroup"]) == {"arm = c"}
    assert agrees(row(result, intervention="a", reference="c"), -2 - treated["x"].mean(), 0.1)
    assert means(result)["c"] == pytest.approx(treated["y"].mean(), abs=0.01)


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("weighting", {}),
        ("weighting", {"target": "b"}),
        ("weighting", {"trim": True}),
        ("spline", {}),
    ],
)
def test_intervals_include_fitting_the_scores(method, settings):
    """Against the spread over fresh samples. Known scores would give far wider ones."""
    parts = {"model": {"use": "gps_spline", "draws": 100}} if method == "spline" else {}
    found = [
        row(ask(table, method, ["x", "z"], parts=parts, **settings), reference="a")
        for seed in range(120)
        for table in [arms_table(400, 2, seed).assign(y=lambda t: t["y"] + 1.5 * t["z"])]
    ]
    found = pd.DataFrame(found)
    assert found["se"].mean() == pytest.approx(found["estimate"].std(), rel=0.18)


def test_tmle_equals_a_version_by_hand_on_the_same_folds():
    table = arms_table(600, 2).assign(y=lambda t: (t["y"] > 0.5) * 1, arm=lambda t: t["arm"] == "b")
    result = ask(table, "targeted", "x")
    folds = result.estimands[0].propensity(result.fit, 0, "arm", 5).fitted.folds
    x, both = (sm.add_constant(table[names].astype(float)) for names in (["x"], ["x", "arm"]))
    chance, expected = np.empty((2, 600))
    for fold in range(5):
        held = folds == fold
        chance[held] = sm.Logit(table["arm"][~held], x[~held]).fit(disp=0).predict(x[held])
        fitted = sm.Logit(table["y"][~held], both[~held]).fit(disp=0)
        expected[held] = fitted.predict(both[held].assign(arm=1))
    ratios = table["arm"] / chance.clip(5 / np.sqrt(600) / np.log(600))
    updated, influence = targeted_by_hand(table["y"], expected, ratios)
    assert means(result)["1"] == pytest.approx(updated.mean(), abs=1e-5)
    assert means(result, "se")["1"] == pytest.approx(influence.sem(), rel=0.02)


@pytest.mark.parametrize(
    "wrong", [{"propensity": DummyClassifier()}, {"regression": DummyRegressor()}]
)
def test_tmle_survives_either_learner_being_wrong(wrong):
    found = row(ask(arms_table(6000), "targeted", parts=wrong), intervention="c", reference="a")
    assert agrees(found, 2, 0.1)


@every_method
def test_a_case_control_sample_gives_the_populations_risks(method):
    table = arms_table(60_000, 2)
    risks = {arm: expit(-4 + 0.5 * table["x"] + 0.7 * (arm == "b")) for arm in "ab"}
    own = np.where(table["arm"] == "b", risks["b"], risks["a"])
    table["y"] = np.random.default_rng(1).random(len(table)) < own
    sample = table.groupby("y").head(1500)
    result = ask(sample, method, roles={"prevalence": own.mean()})
    assert agrees(row(result, scale="ratio"), risks["b"].mean() / risks["a"].mean(), 0.25)
    assert agrees(row(result, scale="mean", intervention="a"), risks["a"].mean(), 0.003)


def test_imputations_are_pooled_by_rubins_rules():
    table = arms_table(400).assign(x=lambda t: t["x"].mask(t.index % 4 == 0))
    result = ask(table, "weighting")
    each = pd.DataFrame(ask(m.study.table, "weighting").table.iloc[0] for m in result.fit.members)
    total = (each["se"] ** 2).mean() + 1.1 * each["estimate"].var()
    assert result.table["estimate"][0] == pytest.approx(each["estimate"].mean())
    assert result.table["se"][0] == pytest.approx(np.sqrt(total), rel=0.01)


def test_a_plain_share_gets_jeffreys_interval_and_no_events_a_finite_ratio():
    table = pd.DataFrame({"arm": np.repeat(["a", "b", "c"], 200), "y": 0})
    table.loc[[0, 1, *range(200, 240)], "y"] = 1
    result = ask(table, "weighting", ())
    for arm, events in {"a": 2, "b": 40, "c": 0}.items():
        found = row(result, intervention=arm, scale="mean")
        limits = stats.beta.ppf([0.025, 0.975], events + 0.5, 200.5 - events)
        assert found[["lower", "upper"]].tolist() == pytest.approx(limits, rel=0.05, abs=1e-5)
    assert np.isfinite(result.table[["estimate", "lower", "upper"]]).all().all()
    assert "Arm c has no events" in found["note"]


@every_method
def test_names_order_and_coding_change_only_labels(method):
    table = arms_table(900).assign(y=lambda t: (t["y"] > 1) * 1)
    plain = means(ask(table, method))
    for coding in ({0: "no", 1: "yes"}, {0: False, 1: True}, {0: 1, 1: 2}):
        names = {"a": "zinc", "b": "None", "c": "3 mg"}
        result = ask(table.assign(arm=table["arm"].map(names), y=table["y"].map(coding)), method)
        assert means(result)[list(names.values())].tolist() == pytest.approx(list(plain), abs=1e-3)
        assert any(note.startswith("The event is y = ") for note in result.notes)


@every_method
def test_a_dose_is_refused_by_name(method):
    with pytest.raises(ex.InputError, match="'arm' is continuous"):
        ask(arms_table().assign(arm=lambda t: t["z"]), method)


def test_a_tiny_arm_gets_its_effective_size_and_a_count_of_trimmed_weights():
    rng = np.random.default_rng(0)
    arms = np.repeat(["a", "b", "c"], [600, 380, 20])
    table = pd.DataFrame(
        {"arm": arms, "x": rng.normal(2.0 * (arms == "c")), "y": rng.normal(size=1000)}
    )
    result = ask(table, "weighting", "x", trim=True)
    sizes, weights = (result.tables[f"weighted_effects_{name}"] for name in ("arms", "weights"))
    own = weights.groupby("arm")["weight"]
    expected = own.sum() ** 2 / own.apply(lambda values: values @ values)
    assert means(result, "effective_size").tolist() == pytest.approx(expected.tolist())
    assert sizes["trimmed"].sum() == weights["trimmed"].sum() == 100
    assert "of 20 in c. That undoes most" in result.table["note"][0]
    assert means(result, "supported").tolist() == [True, True, False]


@pytest.mark.parametrize("method", ["weighting", "targeted", "spline"])
def test_an_arm_of_one_row_or_no_events_gets_a_fitting_interval(method):
    table = arms_table(400, 2).assign(arm=lambda t: t["arm"].mask(t.index == 0, "c"))
    found = row(ask(table, method), intervention="c", scale="mean")
    assert found["se"] > 0.7 and "Arm c has only 1 row." in found["note"]
    table = arms_table(400).assign(y=lambda t: (t["y"] > 1) & (t["arm"] != "a"))
    assert 0.01 < row(ask(table, method), intervention="a", scale="mean")["upper"] < 0.1


def test_the_balance_table_states_its_denominator():
    x = np.tile([-1.0, 1.0], 300) * np.repeat([1, 1, 4], 200) + np.repeat([0, 1, 2], 200)
    table = arms_table(600).assign(arm=np.repeat(["a", "b", "c"], 200), x=x)
    for target, spread, words in [
        (None, np.sqrt(6), "root mean of the arms'"),
        ("c", 4, "SD in arm c"),
    ]:
        balance = ask(table, "weighting", "x", target=target).tables["weighted_effects_balance"]
        found = balance.query("intervention == 'c' and reference == 'a'").set_index("moment")
        assert found.loc["mean", ["denominator", "before"]].tolist() == pytest.approx(
            [spread, 2 / spread]
        )
        assert found.loc["mean", "denominator_is"].startswith(words)
        assert found.loc["spread", "before"] == pytest.approx(np.log(4))
        assert found.loc["square", "before"] > 1 and len(balance) == 9


def test_discarding_drops_those_whom_the_model_cannot_place_in_another_arm():
    spreads = np.array([[1, 2, 1], [2, 1, 1], [1, 2.1, 1], [3, 3, 1], [9, 1, 1]])
    assert within_support(spreads, np.array([0, 0, 0, 1, 1])).tolist() == [1, 1, 0, 1, 0]
    table = arms_table(800, 2).assign(arm=lambda t: t["arm"].mask(t["x"] > 0.7, "b"))
    result = ask(table, "regression", parts={"model": quick("bart")}, discard=True)
    dropped = result.tables["level_effects_discarded"]
    treated = table["x"][dropped.query("arm == 'b'")["row"]]
    assert len(treated) > 20 and (treated > 0.7).mean() > 0.9
    assert f"{(dropped['arm'] == 'b').sum()} of b" in result.table["note"][0]


def test_analyses_are_compared_in_one_table_and_figure(tmp_path):
    study = ex.Study(arms_table(), "y", "arm", "x")
    analyses = {name: ex.Analysis(**parts) for name, parts in METHODS.items()}
    found = ex.compare(analyses, study, seed=1, progress=False)
    alone = analyses["targeted"].run(study, seed=1, progress=False).table["estimate"]
    assert found.table.query("label == 'targeted'")["estimate"].tolist() == alone.tolist()
    assert len(found.figure("comparison").axes) == 3 and len(found.tables["comparison"]) == 12
    analyses["late"] = ex.Analysis(estimands={"use": "weighted_effects", "target": "d"})
    with pytest.raises(ex.InputError, match="In the analysis 'late': Unknown `target` arm"):
        ex.compare(analyses, study)


@pytest.mark.parametrize(
    ("design", "shares", "risks"),
    [
        (Treatments(), [1 / 19, 10 / 19, 8 / 19], [0.02, 0.025, 0.03]),
        (Treatments("1:4:3", "5-10%"), [1 / 8, 4 / 8, 3 / 8], [0.06, 0.075, 0.09]),
        (Treatments(overlap="weak"), [1 / 19, 10 / 19, 8 / 19], [0.02, 0.025, 0.03]),
    ],
)
def test_the_simulations_have_the_papers_ratios_and_prevalences(design, shares, risks):
    table = design.sample(60_000, 1).table
    arms = table.assign(risk=design.mean(table)).groupby("arm", observed=True)["risk"]
    assert (arms.size() / 60_000).tolist() == pytest.approx(shares, rel=0.06)
    assert arms.mean().tolist() == pytest.approx(risks, rel=0.06)


def test_smoking_and_mortality_agree_with_independent_software():
    table = ex.read_table(shared("nhanes_smoking_mortality.csv"))
    table = table.rename(columns={"death_5y": "y", "smoking": "arm"})
    given = ["age", "sex", "race", "education", "poverty_ratio"], {"missing": "drop"}
    weighted = ask(table, "weighting", *given)
    assert means(weighted).tolist() == pytest.approx([0.081215, 0.080331, 0.082351], abs=2e-6)
    assert "unbalanced: the square of age" in weighted.table["note"][0]
    found = means(ask(table, "weighting", *given, trim=True)).tolist()
    assert found == pytest.approx([0.081051, 0.084905, 0.082069], abs=2e-6)
    found = means(ask(table, "spline", *given)).tolist()
    assert found == pytest.approx([0.1031, 0.0790, 0.0766], abs=0.002)
    found = means(ask(table, "regression", *given, {"model": {"use": "bart", "trees": 100}}))
    assert (abs(found - [0.110, 0.084, 0.070]) < np.array([0.007, 0.004, 0.003]) / 2).all()


@every_method
def test_failed_overlap_in_surgery_is_shown_plainly(method):
    table = ex.read_table(shared("vitaldb_surgery.csv"))
    table = table.rename(columns={"death_in_hospital": "y", "approach": "arm"})
    result = ask(table, method, ["age", "sex", "operation_type", "emergency"])
    assert np.isfinite(result.table[["estimate", "se", "lower", "upper"]]).all().all()
    found = row(result, intervention="robotic", reference="open", scale="ratio")
    assert not found["supported"] and found["lower"] < 1 < found["upper"]
    assert "no one had where operation_type is Breast" in found["note"]
    assert "robotic has only 2 events" in found["note"]
