import numpy as np
import pytest

import exposura as ex
from helpers import linear_table

TABLE = linear_table(101)
STUDY = ex.Study(TABLE, "y", ["a", "b"], "x")
A, B = TABLE["a"], TABLE["b"]


@pytest.mark.parametrize(
    ("given", "a", "b", "words"),
    [
        ("observed", A, B, "observed"),
        ({"set": 2}, 2, 2, "a = 2, b = 2"),
        ({"quantile": {"b": 0.5}}, A, B.median(), f"b = {B.median():.4g}"),
        ({"shift": {"a": -1}}, A - 1, B, "a - 1"),
        ({"cap": 0.5}, A.clip(upper=0.5), B.clip(upper=0.5), "a capped at 0.5, b capped at 0.5"),
        ({"set": {"a": 12}, "scale": {"b": 0.8}}, 12, 0.8 * B, "a = 12; then b × 0.8"),
        ({"shift": {"a": 1}, "set": 3}, 4, 3, "a = 3, b = 3; then a + 1"),
    ],
)
def test_each_form_changes_the_table_as_it_says(given, a, b, words):
    intervention = ex.as_intervention(given)
    changed = intervention.apply(STUDY.table, STUDY)
    assert np.allclose(changed["a"], a) and np.allclose(changed["b"], b)
    assert changed["x"].equals(TABLE["x"]) and STUDY.table["a"].equals(A)
    assert intervention.describe(STUDY) == words


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"quantile": 75}, "from 0 to 1"),
        ({"quantil": 0.5}, "Did you mean 'quantile'"),
        ({"shift": {"x": 1}}, "Unknown exposure 'x'"),
        ({"set": {"a": "high"}}, "'a' is numeric"),
        ({"scale": {"group": 2}}, "Cannot scale 'group'"),
        ({"quantile": 0.5}, "'group' has no quantiles"),
        ({"shift": float("nan")}, "takes numbers"),
        (0.5, "An intervention is"),
    ],
)
def test_impossible_interventions_are_refused(given, message):
    study = ex.Study(TABLE, "y", ["a", "group"], "x")
    with pytest.raises(ex.InputError, match=message):
        ex.as_intervention(given).apply(study.table, study)


def test_a_region_holds_the_rows_that_pass_every_cut():
    region = ex.Region() & ex.Cut("b", False, 0.5) & ex.Cut("a", True, 0)
    assert np.array_equal(region.contains(TABLE), (A > 0) & (B <= 0.5))
    assert str(region) == "a > 0 and b ≤ 0.5"
