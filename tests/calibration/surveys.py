"""Coverage in a stratified cluster sample: python tests/calibration/surveys.py [REPLICATES]"""

import sys

import pandas as pd

import exposura as ex
from exposura.simulations import ClusterSample, evaluate

SEED, ROWS = 2027, 1500
SHORT = {"chains": 1, "warmup": 400, "draws": 300, "thin": 2}
MODELS = {
    "bart": {"use": "bart", **SHORT},
    "sepbart": {"use": "sepbart", **SHORT, "warmup": 200, "thin": 1},
    "glm": "glm",
    "gps_spline": {"use": "gps_spline", "propensity": "glm"},
}
ANALYSES = {name: ex.Analysis(model=m, estimands="level_effects") for name, m in MODELS.items()}
ANALYSES |= {
    name: ex.Analysis(propensity="glm", regression="glm", estimands=name)
    for name in ("weighted_effects", "targeted_effects")
}


def arms(analysis, scenario, replicates):
    how = {"rows": ROWS, "replicates": replicates, "seed": SEED, "progress": False}
    summary = evaluate(analysis, scenario, details=False, **how).summary
    effect, risk = summary.iloc[0], summary.iloc[-1]
    return {**effect[["truth", "bias", "bias_se", "coverage", "width"]], "mean": risk["coverage"]}


def region(rule, scenario, replicates):
    """Against the effect of being at or below zero, which every region inside that one shares."""
    people = scenario.population(1_000_000, 0).table
    truth = (scenario.mean(people.assign(a=-1)) - scenario.mean(people)).mean()
    asked = {"use": "regional_effect", "region": rule}
    analysis = ex.Analysis(propensity="glm", regression="glm", estimands=asked)
    found = pd.DataFrame(
        analysis.run(scenario.sample(ROWS, [SEED, k]), seed=k, progress=False).table.iloc[0]
        for k in range(replicates)
    ).dropna(subset="estimate")
    errors, covered = found["estimate"] - truth, (found["lower"] < truth) & (truth < found["upper"])
    measures = {"truth": truth, "bias": errors.mean(), "bias_se": errors.sem()}
    return measures | {
        "coverage": covered.mean(),
        "width": (found["upper"] - found["lower"]).mean(),
    }


if __name__ == "__main__":
    replicates = int(sys.argv[1]) if sys.argv[1:] else 120
    for spread in (0.0, 0.3):
        binary, amounts = (ClusterSample(e, effect_spread=spread) for e in ("binary", "continuous"))
        rows = {name: arms(one, binary, replicates) for name, one in ANALYSES.items()}
        for name, rule in {"a given region": "a <= 0", "a search": None}.items():
            rows[name] = region(rule, amounts, replicates)
        print(f"\nThe clusters' effects have an SD of {spread}")
        print(pd.DataFrame(rows).T.astype(float).round(3).to_string(), flush=True)
