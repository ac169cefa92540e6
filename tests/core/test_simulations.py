import numpy as np
import pandas as pd
import pytest

import exposura as ex
from exposura.simulations import Mixture, Scenario, evaluate
from exposura_plugins.effects import AverageEffect, ConditionalEffect
from helpers import linear_table


class Linear(Scenario):
    def sample(self, rows, seed=None):
        return ex.Study(
            linear_table(rows, seed).assign(y=lambda t: t["y"] + t["a"] * t["x"]),
            "y",
            ["a", "b"],
            "x",
        )

    def mean(self, rows):
        return (2 * rows["a"] - rows["b"] + rows["x"] + rows["a"] * rows["x"]).to_numpy()


def test_a_right_model_has_nominal_coverage_and_a_wrong_one_does_not():
    unit = ConditionalEffect(ex.Shift({"a": 1}), ex.Observed())
    right = ex.Analysis(model={"use": "glm", "modifiers": "x", "draws": 500}, estimands=unit)
    population, rows = evaluate(right, Linear(), rows=200, replicates=200).summary.to_dict(
        "records"
    )
    assert population["truth"] == pytest.approx(2, abs=0.02)
    assert abs(population["bias"]) < 3 * population["bias_se"]
    assert population["width"] / 3.92 == pytest.approx(population["rmse"], rel=0.15)
    assert min(population["coverage"], rows["coverage"]) > 0.95 - 3 * np.sqrt(0.95 * 0.05 / 200)
    wrong = evaluate(ex.Analysis(model="glm", estimands=unit), Linear(), rows=200, replicates=10)
    rows = wrong.summary.iloc[1]
    assert rows["over"] == "rows" and rows["coverage"] < 0.3
    assert rows["rmse"] == pytest.approx(1, abs=0.1)


def test_truths_follow_each_samples_quartiles_whatever_the_workers():
    analysis = ex.Analysis(
        model="glm", estimands=AverageEffect(ex.Quantile({"b": 0.75}), ex.Set({"b": 0}))
    )
    quartile = lambda result: result.fit.study.table["b"].quantile(0.75)  # noqa: E731
    one, two = (
        evaluate(analysis, Linear(), rows=50, replicates=3, n_jobs=k, keep=quartile) for k in (1, 2)
    )
    assert one.replicates["truth"].to_numpy() == pytest.approx(-np.array(one.kept))
    pd.testing.assert_frame_equal(one.replicates, two.replicates)


def test_the_mixture_follows_the_papers_design():
    scenario = Mixture("none")
    table = scenario.sample(50_000, seed=0).table
    assert (table["y"] - scenario.mean(table)).std() == pytest.approx(1, abs=0.02)
    noise = table["w3"] - 0.3 * table["x3"], table["w4"] - np.sin(table["x2"])
    assert np.cov(noise) == pytest.approx(np.array([[1, 0.3], [0.3, 1]]), abs=0.02)
    point = pd.DataFrame(0.5, [0], table.columns)
    by_hand = 0.75 + 1 + 0.5 * np.exp(0.15) + np.arctan(0.5) + np.sin(np.pi / 4) + 0.5
    assert scenario.mean(point).item() == pytest.approx(by_hand)
