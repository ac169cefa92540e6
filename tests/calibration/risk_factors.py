"""Case-control risks, the null fraction and imputation: python tests/calibration/risk_factors.py -h"""

import argparse
import time

import pandas as pd

import exposura as ex
from exposura.simulations import Mixture, RiskFactors, WithGaps, evaluate
from exposura_plugins.importance import HeterogeneityImportance

DESIGNS = {
    "1%": RiskFactors(0.01),
    "20%": RiskFactors(0.2),
    "1% gaps": WithGaps(RiskFactors(0.01)),
    "20% gaps": WithGaps(RiskFactors(0.2)),
    "1% noise": RiskFactors(0.01, noise=15),
    "20% noise": RiskFactors(0.2, noise=15),
}
SHOWN = ["label", "variable", "truth", "bias", "bias_se", "rmse", "coverage", "width", "converged"]


def risks(model, name, options):
    estimands = ["relative_risks"] * ("noise" not in name) + ["attributable_fraction"]
    if "noise" in name:
        estimands.append({"use": "attributable_fraction", "split": 0, "label": "no split"})
    settings = {"max_sweeps": options.max_sweeps} if model == "bart" else {}
    found = evaluate(
        ex.Analysis(model={"use": model, **settings}, estimands=estimands),
        DESIGNS[name],
        rows=1500,
        replicates=options.replicates,
        seed=options.seed,
        details=False,
        progress=False,
    )
    return found.summary[SHOWN]


def importance(options):
    """The same rows with and without gaps, and with the gaps' rows dropped."""
    mixture, columns = Mixture("strong"), options.columns
    analysis = ex.Analysis(
        model={"use": "sepbart", "max_sweeps": 600},
        estimands=HeterogeneityImportance(reference=mixture.reference),
    )
    versions = {"complete": mixture, "imputed": WithGaps(mixture, columns=columns)}
    found = {
        (name, seed): analysis.run(design.sample(2000, seed), seed=seed, progress=False)
        .table.set_index("variable")["estimate"]
        .rename({"": "phi"})
        for seed in range(options.seed, options.seed + options.replicates)
        for name, design in versions.items()
    }
    return pd.DataFrame(found).T.groupby(level=0).agg(["mean", "sem"]).T.reset_index()


def show(title, work, options):
    began = time.process_time()
    table = work()
    print(f"\n{title}: {(time.process_time() - began) / options.replicates:.1f} CPU s a replicate")
    print(table.round(3).to_string(index=False), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="*", default=["glm", "bart"])
    parser.add_argument("--designs", nargs="*", default=list(DESIGNS), choices=DESIGNS)
    parser.add_argument("--importance", action="store_true", help="only SepBART's, with gaps")
    parser.add_argument("--columns", nargs="*", help="that have gaps there; by default nine")
    parser.add_argument("--max-sweeps", type=int)
    parser.add_argument("--replicates", type=int, default=200)
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    if options.importance:
        show("sepbart", lambda: importance(options), options)
    else:
        for model in options.models:
            for name in options.designs:
                show(f"{model}, {name}", lambda m=model, n=name: risks(m, n, options), options)
