import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import attrs
import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info

import exposura as ex
from exposura_plugins.effects import AverageEffect, ConditionalEffect
from helpers import GroupMeans, agrees, linear_table, row, run


def test_a_point_fit_gets_the_textbook_interval():
    table = linear_table(400).assign(a=lambda t: (t["a"] > 0.5).astype(int))
    groups = table.groupby("a")["y"]
    effects = AverageEffect(ex.Set(1), ex.Set(0)), AverageEffect(ex.Observed(), ex.Set(0))
    result = run(table, GroupMeans(), *effects)
    found, difference = result.table.iloc[0], groups.mean().diff()[1]
    assert found["estimate"] == pytest.approx(difference) and found["converged"]
    assert found["se"] == pytest.approx(np.sqrt((groups.var() / groups.size()).sum()), rel=0.12)
    share = table["a"].mean()  # the delta method, with the share exposed uncertain too
    expected = np.hypot(share * found["se"], difference * np.sqrt(share * (1 - share) / 400))
    assert result.table["se"][1] == pytest.approx(expected, rel=0.12)


def test_a_model_that_is_right_only_on_average_is_refused_for_row_effects():
    @attrs.frozen
    class Marginal(GroupMeans):
        conditional = False

    with pytest.raises(ex.InputError, match="average effects only.*that fit: 'bart'"):
        run(linear_table(), Marginal(), "conditional_effect")


def test_effects_are_for_the_population_and_not_the_sample():
    table = linear_table(400).assign(y=lambda t: t["a"] * t["x"] + 1e-3 * t["b"])
    effect = AverageEffect(ex.Set(1), ex.Set(0))
    found = row(run(table, {"use": "glm", "modifiers": "x"}, effect, covariates="x"))
    assert found["estimate"] == pytest.approx(table["x"].mean(), abs=1e-3)
    assert found["se"] == pytest.approx(table["x"].sem(), rel=0.06)


def test_sampling_goes_on_until_converged_or_the_cap():
    table, roles = linear_table(), {"exposures": ["a", "b"], "covariates": "x"}
    found = row(run(table, {"use": "bart", "thin": 1}, **roles))
    assert found["converged"] and found["rhat"] <= 1.05 and found["ess"] >= 400
    capped = run(table, {"use": "bart", "trees": 10, "max_sweeps": 400}, **roles)
    assert not capped.converged and "(the cap is 400)" in capped.notes[1]
    exact = run(table, {"use": "bart", "chains": 3, "draws": 17}, **roles)
    assert exact.surface.predict(exact.fit.study.table).shape == (51, 500)


def test_asking_later_gives_the_same_answer():
    result = run(linear_table(), "glm", AverageEffect(label="first"), "conditional_effect")
    later = result.estimate("conditional_effect").table
    pd.testing.assert_frame_equal(later, result.table[1:].reset_index(drop=True))
    assert result.table["label"].tolist() == ["first", "conditional_effect"]


@attrs.frozen
class Total(ex.FittedMapping):
    weight: float = 1.0

    def transform(self, rows):
        return pd.DataFrame({"total": self.weight * (2 * rows["a"] - rows["b"])})

    def versions(self):
        return [Total(0.5), Total(1.0)]


@attrs.frozen
class UncertainTotal(ex.ExposureMapping):
    name = "total"

    def fit(self, study, context):
        return Total()


def test_a_mappings_draws_are_pooled_and_new_rows_are_mapped():
    table = linear_table(noise=0.01)
    effect = ConditionalEffect(ex.Shift({"total": 1}), ex.Observed(), rows=table[:3])
    analysis = ex.Analysis(mapping=UncertainTotal(), model="glm", estimands=effect)
    result = analysis.run(ex.Study(table, "y", ["a", "b"], "x"), seed=1)
    assert row(result)[["lower", "estimate", "upper"]].tolist() == pytest.approx(
        [1, 1.5, 2], abs=0.01
    )
    assert result.predict(table[:3])["estimate"].tolist() == pytest.approx(table["y"][:3], abs=0.05)


def test_an_estimand_that_needs_no_model_fits_none():
    @attrs.frozen
    class Mean(ex.Estimand):
        name, needs = "mean", ()

        def estimate(self, fit, context):
            return ex.Findings([ex.Estimate(scale="mean", estimate=fit.study.outcomes.mean())])

    result = run(linear_table(), None, Mean())
    assert row(result)["estimate"] == linear_table()["y"].mean()
    with pytest.raises(ex.InputError, match="fitted no outcome model"):
        result.estimate("average_effect")


def test_subgroups_are_refused_where_the_model_would_force_them_equal():
    for model in ("glm", {"use": "sepbart", "modifiers": ["x"]}):
        with pytest.raises(ex.InputError, match="vary with 'group'.*that fit: 'bart'"):
            run(linear_table(), model, ConditionalEffect(by="group"), covariates=["x", "group"])


def test_new_rows_need_only_the_exposures_that_are_not_fixed():
    table = linear_table().assign(y=lambda t: t["y"] + t["a"] * t["x"])
    rows, model = pd.DataFrame({"x": [-1, 1]}, ["low", "high"]), {"use": "glm", "modifiers": "x"}
    effect = ConditionalEffect(ex.Set({"a": 1, "b": 0}), ex.Set(0), rows=rows, by="x")
    result = run(table, model, effect, exposures=["a", "b"], covariates="x")
    found = result.tables["conditional_effect_rows"].set_index("row")
    assert agrees(found.loc["low"], 1, 0.1) and agrees(found.loc["high"], 3, 0.1)
    assert len(result.table) == 1 + 3 + 3
    far = pd.DataFrame({"x": 0, "a": [0, 50], "b": 0})
    shifted = result.estimate(ConditionalEffect(ex.Shift(0.1), ex.Observed(), rows=far))
    assert shifted.tables["conditional_effect_rows"]["supported"].tolist() == [True, False]
    with pytest.raises(ex.InputError, match="no column 'a', 'b'"):
        result.estimate(ConditionalEffect(ex.Shift(1), ex.Observed(), rows=rows))


def test_a_failure_in_one_worker_stops_the_others():
    stopped = threading.Event()

    def work(item, context):
        if item == 0:
            time.sleep(0.1)
            raise KeyError("broken")
        try:
            for _ in range(3000):
                context.advance()
                time.sleep(0.01)
        finally:
            stopped.set()

    with pytest.raises(KeyError, match="broken"):
        list(ex.Context(n_jobs=2).map(work, [0, 1]))
    assert stopped.wait(20)


def test_any_estimand_can_be_waited_for_or_released():
    table, model = linear_table(200), {"use": "bart", "thin": 1, "trees": 50}

    def sweeps(estimand):
        return run(table, model, estimand, covariates="x").surface.schedule.sweeps

    assert sweeps(AverageEffect(converge=False)) == 1250 < sweeps("response_curves")
    assert run(table, model, {"use": "response_curves", "converge": True}, covariates="x").converged


def overlap(work):
    """Call `work(pause)` in two threads, so that the first to pause is also the first to end."""
    first_in, second_in, first_out = (threading.Event() for _ in range(3))

    def pause(reached, awaited):
        reached.set()
        assert awaited.wait(60)

    with ThreadPoolExecutor(2) as pool:
        first = pool.submit(work, lambda: pause(first_in, second_in))
        assert first_in.wait(60)
        second = pool.submit(work, lambda: pause(second_in, first_out))
        first.add_done_callback(lambda _: first_out.set())
        return first.result(), second.result()


def run_calling(function):
    @attrs.frozen
    class Calling(ex.Estimand):
        name, needs = "calling", ()

        def estimate(self, fit, context):
            function()
            return ex.Findings([ex.Estimate(scale="mean")])

    return run(linear_table(50), None, Calling())


def test_a_run_leaves_no_warning_filters_behind():
    def check_an_array(pause):  # as scikit-learn does
        with warnings.catch_warnings():
            warnings.simplefilter("error", np.exceptions.ComplexWarning)
            pause()

    before = list(warnings.filters)
    run_calling(lambda: overlap(check_an_array))
    assert warnings.filters == before


def test_overlapping_runs_keep_one_thread_each_and_restore_the_callers_limits():
    def limits():
        return [library["num_threads"] for library in threadpool_info()]

    def work(pause):
        during = []
        run_calling(lambda: (pause(), during.extend(limits())))
        return set(during)

    run_calling(limits)  # loads the libraries
    if max(before := limits()) == 1:
        pytest.skip("the libraries have only one thread anyway")
    assert overlap(work) == ({1}, {1})
    assert limits() == before
