"""Case-control risks and imputation: python tests/calibration/risk_factors.py -h"""

import argparse
import time

import pandas as pd

import exposura as ex
from exposura.simulations import Mixture, RiskFactors, WithGaps, evaluate
from exposura_plugins.importance import HeterogeneityImportance

DESIGNS = [f"{share}%{more}" for more in ("", " gaps", " noise") for share in (1, 20)]
# Shorter than the defaults. With gaps, each of the ten imputations gets a tenth of the draws.
SHORT = {"glm": {"draws": 500}, "bart": {"chains": 2, "warmup": 400, "draws": 200, "thin": 4}}
POOLED = {"glm": {"draws": 100}, "bart": {"chains": 1, "warmup": 300, "draws": 40, "thin": 4}}
SHOWN = ["label", "variable", "truth", "bias", "bias_se", "rmse", "coverage", "width", "converged"]


def risks(model, name, options):
    estimands = ["relative_risks"] * ("noise" not in name) + ["attributable_fraction"]
    if options.no_split:
        estimands = [{"use": "attributable_fraction", "split": 0}]
    settings = {} if options.defaults else (POOLED if "gaps" in name else SHORT)[model]
    prevalence, noise = int(name.split("%")[0]) / 100, 15 * ("noise" in name)
    design = RiskFactors(prevalence, linear=model == "glm", noise=noise)
    found = evaluate(
        ex.Analysis(model={"use": model, **settings}, estimands=estimands),
        WithGaps(design) if "gaps" in name else design,
        rows=1500,
        replicates=options.replicates,
        seed=options.seed,
        details=False,
        progress=False,
    )
    return found.summary[SHOWN]


def importance(options):
    """Of the same rows with and without gaps."""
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
    parser.add_argument("--designs", nargs="*", default=DESIGNS, choices=DESIGNS)
    parser.add_argument("--importance", action="store_true", help="only SepBART's, with gaps")
    parser.add_argument("--columns", nargs="*", help="that have gaps there; by default nine")
    parser.add_argument("--defaults", action="store_true", help="run chains to convergence")
    parser.add_argument("--no-split", action="store_true", help="the report's recipe")
    parser.add_argument("--replicates", type=int, default=200)
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    if options.importance:
        show("sepbart", lambda: importance(options), options)
    else:
        for model in options.models:
            for name in options.designs:
                show(f"{model}, {name}", lambda m=model, n=name: risks(m, n, options), options)
