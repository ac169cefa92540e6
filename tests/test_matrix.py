"""Every mapping x model x estimand either runs or is refused before fitting, as the manual says.

`python tests/test_matrix.py` prints the manual's tables.
"""

from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import pytest

import exposura as ex
from exposura import registry
from exposura.runner import composition
from exposura.runner.options import RunSettings

KNOWN = {
    kind: [name for name, entry in sorted(entries.items()) if entry.plugin.startswith("exposura:")]
    for kind, entries in registry.installed().entries.items()
}
SHORT = {"chains": 1, "warmup": 10, "draws": 8}
SETTINGS = {
    **dict.fromkeys(["bart", "softbart", "tsbart"], SHORT | {"trees": 10}),
    "sepbart": SHORT | {"exposure_trees": 10, "modifier_trees": 5, "covariate_trees": 5},
    "causal_forest": SHORT | {"baseline_trees": 5},
    "bkmr": SHORT | {"knots": 20},
    "glm": {"draws": 8},
    "horseshoe": {"draws": 2},
    "gps_spline": {"draws": 20},
    "factors": {"factors": 1, "versions": 1},
    "quantiles": {"levels": 3},
    "regional_effect": {"folds": 2, "cuts": 4},
}
OUTCOMES = {"c": "amount", "b": "event"}


def given(name):
    return name and {"use": name, **SETTINGS.get(name, {})}


def study(outcome):
    rng = np.random.default_rng(0)
    x, z, shared = rng.normal(size=(3, 120))
    table = pd.DataFrame(rng.normal(shared + 0.3 * x, 0.7, (3, 120)).T, columns=["a", "b", "c"])
    table = table.assign(x=x, z=z > 0, amount=rng.normal(shared + x))
    return ex.Study(table.assign(event=table["amount"] > 0), outcome, ["a", "b", "c"], ["x", "z"])


def analysis(mapping, model, estimands):
    parts = {
        "mapping": given(mapping),
        "model": given(model),
        "propensity": "glm",
        "regression": "glm",
    }
    return ex.Analysis(**parts, estimands=list(map(given, estimands)))


def accepted(mapping, model, outcome):
    """The estimands that pass the runner's checks. Each other's refusal must give a reason."""
    bare = analysis(mapping, None, ["regional_effect"])
    fit = bare.prepare(study(outcome), RunSettings(), ex.Context())
    for name in KNOWN["estimand"]:
        asked = analysis(mapping, model, [name])
        try:
            composition.check_all(attrs.evolve(fit, components=asked.components()), asked.estimands)
            yield name
        except ex.InputError as error:
            assert len(str(error)) > 30


def table(mapping):
    cells = {(name, model): "" for name in KNOWN["estimand"] for model in KNOWN["model"]}
    for model in KNOWN["model"]:
        for letter, outcome in OUTCOMES.items():
            for name in accepted(mapping, model, outcome):
                cells[name, model] += letter
    lines = [["", *(f"`{model}`" for model in KNOWN["model"])], ["---"] * (1 + len(KNOWN["model"]))]
    for name in KNOWN["estimand"]:
        lines.append(
            [f"`{name}`", *(cells[name, m].replace("cb", "yes") or "–" for m in KNOWN["model"])]
        )
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


@pytest.mark.parametrize("mapping", [None, *KNOWN["mapping"]])
def test_the_manual_has_the_table(mapping):
    assert table(mapping) in (Path(__file__).parents[1] / "docs" / "matrix.md").read_text("utf-8")


@pytest.mark.parametrize("model", KNOWN["model"])
@pytest.mark.parametrize("mapping", [None, *KNOWN["mapping"]])
def test_what_is_accepted_runs(mapping, model):
    for outcome in OUTCOMES.values():
        if not (names := list(accepted(mapping, model, outcome))):
            with pytest.raises(ex.InputError, match=model):
                analysis(mapping, model, ["average_effect"]).run(study(outcome))
            continue
        asked = analysis(mapping, model, names)
        if model != "glm":  # the others do not look at the model
            asked = attrs.evolve(
                asked, estimands=[e for e in asked.estimands if "model" in e.needs]
            )
        result = asked.run(study(outcome), seed=1, n_jobs=1, progress=False)
        known = result.table.dropna(subset="estimate")
        assert set(result.table["estimand"]) == {one.name for one in asked.estimands}
        assert len(known) and (known["lower"] <= known["upper"]).all()
        if model == "bkmr" and not mapping:
            assert all(result.figure(name).axes for name in result.figures)


if __name__ == "__main__":
    for mapping in [None, *KNOWN["mapping"]]:
        print(f"{mapping}\n\n{table(mapping)}\n")
