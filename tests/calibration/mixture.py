"""The SepBART paper's simulations: python tests/calibration/mixture.py --help"""

import argparse
import time

import pandas as pd

import exposura as ex
from exposura.simulations import Mixture, evaluate
from exposura_plugins.effects import ConditionalEffect
from exposura_plugins.importance import HeterogeneityImportance

SCENARIOS = ["strong", "moderate", "none", "violation_1", "violation_2"]
# The comparators stop early, and so does sepbart in the violations. Otherwise it has its defaults.
CAPS = {"bart": {"max_sweeps": 12_000}, "softbart": {"max_sweeps": 3200}}
SHORT = {"draws": 100, "thin": 4}
NULLS = ["x3", "x4", "x5"]


def keep(result):
    effect, tests = result.table.iloc[0], result.tables.get("heterogeneity_importance_tests")
    found = {"ess": effect["ess"], "sweeps": result.surface.schedule.sweeps}
    if tests is not None:
        null = tests["first"].isin(NULLS) & tests["second"].isin(NULLS)
        found["null pairs differ"] = tests["differs"][null].mean()
        found["null intervals exclude 0"] = (tests["lower"] * tests["upper"] > 0)[null].mean()
        found["other pairs differ"] = tests["differs"][~null].mean()
        found["clear"] = "noise" not in result.table["note"][1]
    return found


def study(model, scenario, replicates, seed, importance):
    estimands = [ConditionalEffect(scenario.intervention, scenario.reference, label="effect")]
    if importance:
        estimands.append(HeterogeneityImportance(reference=scenario.reference))
    limits = CAPS.get(model, SHORT if "violation" in scenario.interaction else {})
    analysis = ex.Analysis(model={"use": model, **limits}, estimands=estimands)
    began = time.process_time()
    found = evaluate(
        analysis, scenario, replicates=replicates, seed=seed, keep=keep, progress=False
    )
    seconds, kept = (time.process_time() - began) / replicates, pd.DataFrame(found.kept).mean()
    print(f"\n{model}, {scenario.interaction}: {seconds:.1f} CPU s a replicate")
    print(f"{kept['ess'] / seconds:.1f} effective draws per CPU s; {kept.round(3).to_dict()}")
    print(
        found.summary.drop(columns=["label", "subgroup"]).round(3).to_string(index=False),
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", default=["sepbart", "bart", "softbart"])
    parser.add_argument("--scenarios", nargs="+", default=SCENARIOS, choices=SCENARIOS)
    parser.add_argument("--replicates", type=int, default=40)
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    for model in options.models:
        for name in options.scenarios:
            importance = model == "sepbart"
            study(model, Mixture(name), options.replicates, options.seed, importance)
