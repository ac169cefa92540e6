"""The simulations of several treatments: python tests/calibration/treatments.py --help"""

import argparse
import time

import attrs
import pandas as pd

import exposura as ex
from exposura.simulations import Treatments, evaluate

DESIGNS = {
    "1-5%": Treatments(),
    "5-10%": Treatments(prevalence="5-10%"),
    **{overlap: Treatments(overlap=overlap) for overlap in ("strong", "moderate", "weak")},
    **{ratio: Treatments(ratio) for ratio in ("1:4:3", "1:1:1")},
}
BART = {"use": "bart", "trees": 100, "chains": 2, "warmup": 400, "draws": 150, "thin": 4}


@attrs.frozen(eq=False)
class Remembered(ex.NuisanceLearner):
    """Lets several analyses of the same sample share one fit of the scores."""

    name, overfits = "remembered", False
    learner: ex.NuisanceLearner
    fits: dict = attrs.Factory(dict)

    def fit(self, features, target, weights, context):
        if (key := features.iloc[0, 0]) not in self.fits:
            self.fits[key] = ex.cross_fit(self.learner, features, target, weights, None, context)
        return self.fits[key]


def analyses():
    for name, use in {"MLR": "glm", "GBM": "balance_boosting"}.items():
        learner = Remembered(ex.build("learner", use))
        labels = {False: name, True: f"{name}, trimmed"}
        weighted = [
            {"use": "weighted_effects", "trim": trim, "label": f"IPTW, {label}"}
            for trim, label in labels.items()
        ]
        yield ex.Analysis(propensity=learner, estimands=weighted)
        for trim, label in labels.items():
            asked = {"use": "level_effects", "label": f"spline, {label}"}
            model = {"use": "gps_spline", "trim": trim, "draws": 400}
            yield ex.Analysis(model=model, propensity=learner, estimands=asked)
    defaults = {"weighted_effects": "IPTW, default", "targeted_effects": "TMLE, default"}
    yield ex.Analysis(estimands=[{"use": use, "label": label} for use, label in defaults.items()])
    yield ex.Analysis(
        model={"use": "gps_spline", "draws": 400},
        estimands={"use": "level_effects", "label": "spline, default"},
    )
    yield ex.Analysis(
        model={"use": "glm", "draws": 300},
        estimands={"use": "level_effects", "label": "regression"},
    )
    labels = {False: "BART", True: "BART, discarding"}
    asked = [{"use": "level_effects", "discard": d, "label": label} for d, label in labels.items()]
    yield ex.Analysis(model=BART, estimands=asked)


def measures(replicates):
    """Each averaged over the three pairs of arms. Differences are in percentage points."""
    found = replicates.query("scale in ['difference', 'ratio']")
    unit = found["scale"].map({"difference": 100, "ratio": 1})
    found = found.assign(error=found["error"] * unit, width=found["width"] * unit)
    pairs = found.groupby(["scale", "label", "number"], sort=False).agg(
        bias=("error", lambda errors: abs(errors.mean())),
        mab=("error", lambda errors: errors.abs().mean()),
        rmse=("error", lambda errors: (errors**2).mean() ** 0.5),
        mcse=("error", "sem"),
        coverage=("covered", "mean"),
        width=("width", "median"),
    )
    methods = pairs.groupby(["scale", "label"], sort=False)
    return methods.mean().assign(least_coverage=methods["coverage"].min())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--designs", nargs="+", default=list(DESIGNS)[:5], choices=DESIGNS)
    parser.add_argument("--only", default="", help="the methods whose labels hold this")
    parser.add_argument("--replicates", type=int, default=100)
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    for name in options.designs:
        design, found, seconds = DESIGNS[name], [], []
        shared = {"replicates": options.replicates, "seed": options.seed, "progress": False}
        for analysis in analyses():
            if options.only in analysis.estimands[0].label:
                began = time.process_time()
                rows = len(design.sample(seed=0))
                found.append(evaluate(analysis, design, rows=rows, details=False, **shared))
                seconds.append(round((time.process_time() - began) / options.replicates, 1))
        print(f"\n{name}: {seconds} CPU s a replicate")
        table = measures(pd.concat(one.replicates for one in found))
        print(table.sort_index(level=0, sort_remaining=False).round(3).to_string(), flush=True)
