"""30% below a detection limit: python tests/calibration/detection.py [REPLICATES [SEED]]"""

import sys

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import exposura as ex

ROWS, BELOW = 1000, 0.3
SOFT = {"use": "softbart", "trees": 50, "chains": 1, "warmup": 150, "draws": 100}
# The exposure from a standard normal; what the outcome follows; the model; and the change.
CASES = {
    "lognormal, analysed in logs": (lambda z: np.exp(1.5 * z), np.log, "glm", ex.Shift(1)),
    "normal": (lambda z: np.maximum(5 + z, 0.1), lambda a: a, "glm", ex.Shift(1)),
    "lognormal, linear effect": (lambda z: np.exp(0.7 * z), lambda a: a, "glm", ex.Shift(1)),
    "lognormal, log effect, a forest": (np.exp, np.log, SOFT, ex.Scale(0.5)),
}


def replicate(name, seed):
    (exposure, harm, model, change), rng = CASES[name], np.random.default_rng(seed)
    x = rng.normal(size=ROWS)
    a = exposure(0.6 * x + 0.8 * rng.normal(size=ROWS))
    limit, y = np.quantile(a, BELOW), rng.normal(harm(a) + x)
    unit = np.log if "in logs" in name else lambda values: values
    full = pd.DataFrame({"y": y, "x": x, "a": unit(a)})
    substituted = full.assign(a=unit(np.where(a < limit, limit / np.sqrt(2), a)))
    studies = {
        "all detected": ex.Study(full, "y", "a", "x"),
        "limit/√2": ex.Study(substituted, "y", "a", "x"),
        "imputed": ex.Study(substituted, "y", "a", "x", detection_limits={"a": unit(limit)}),
    }
    asked = {"use": "average_effect", "intervention": change, "reference": "observed"}
    analysis, truth = ex.Analysis(model=model, estimands=asked), 1 if model == "glm" else -np.log(2)
    for way, study in studies.items():
        row = analysis.run(study, seed=seed[1], n_jobs=1, progress=False).table.iloc[0]
        covered, width = row["lower"] < truth < row["upper"], row["upper"] - row["lower"]
        yield {"way": way, "error": row["estimate"] - truth, "covered": covered, "width": width}


if __name__ == "__main__":
    given = list(map(int, sys.argv[1:]))
    replicates, seed = given + [60, 2027][len(given) :]
    for name in CASES:
        calls = (
            delayed(lambda k, name=name: list(replicate(name, [seed, k])))(k)
            for k in range(replicates)
        )
        table = pd.DataFrame(row for rows in Parallel(-1)(calls) for row in rows)
        summary = table.groupby("way", sort=False).agg(
            bias=("error", "mean"),
            bias_se=("error", "sem"),
            coverage=("covered", "mean"),
            width=("width", "mean"),
        )
        print(f"\n{name}\n{summary.round(3).to_string()}", flush=True)
