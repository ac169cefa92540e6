"""Weighting, the spline and the causal forest beside their peers, on one core.

python tests/benchmarks/peers.py [weighting] [forest]

The first needs Rscript with twang, nnet and mgcv, and the shared data; the second needs stochtree.
"""

import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from common import DATA, cpu_seconds, has_r, use_one_core

import exposura as ex
from exposura.simulations import OrderedLevels

COVARIATES = ["age", "sex", "race", "education", "poverty_ratio"]
REFITS = 20  # are timed, to stand for 200


def imbalance(table, weights):
    """The largest standardised difference between two arms: in means, and in age squared."""
    terms = pd.get_dummies(table[COVARIATES], dtype=float)
    terms["square"] = (table["age"] - table["age"].mean()) ** 2
    arms = [(table["smoking"] == arm).to_numpy() for arm in table["smoking"].unique()]
    means = [np.average(terms[arm], 0, weights[arm]) for arm in arms]
    gaps = np.ptp(means, axis=0) / np.sqrt(np.mean([terms[arm].var() for arm in arms], axis=0))
    return f"{gaps[:-1].max():.3f}, {gaps[-1]:.3f}"


def weighting():
    table = ex.read_table(DATA / "nhanes_smoking_mortality.csv")
    study = ex.Study(table, "death_5y", "smoking", COVARIATES, missing="drop")
    with tempfile.TemporaryDirectory() as folder:
        data, out = Path(folder, "data.csv"), Path(folder, "weights.csv")
        study.table.to_csv(data, index=False)
        script = ["Rscript", Path(__file__).with_name("weighting.R")]
        printed = subprocess.check_output([*script, data, out, str(REFITS)], text=True)
        (twang, refit), theirs = map(float, printed.split()[-2:]), pd.read_csv(out)["weight"]

    def run(**parts):
        ex.Analysis(**parts).run(study.take(np.arange(300)), progress=False)  # imports
        return cpu_seconds(
            lambda: ex.Analysis(**parts).run(study, seed=1, n_jobs=1, progress=False)
        )

    seconds, result = run(propensity="balance_boosting", estimands="weighted_effects")
    ours = result.tables["weighted_effects_weights"]["weight"].to_numpy()
    print(f"twang {twang:.1f} s, balance {imbalance(study.table, theirs.to_numpy())}")
    print(f"ours {seconds:.2f} s ({twang / seconds:.0f}x), balance {imbalance(study.table, ours)}")
    seconds, _ = run(model="gps_spline", propensity="glm", estimands="level_effects")
    print(f"200 refits {200 * refit:.0f} s; ours {seconds:.2f} s ({200 * refit / seconds:.0f}x)")


def forest():
    from stochtree import BCFModel

    study = OrderedLevels(2).sample(500, 0)
    x, level = study.table[list(study.covariates)], study.table["level"]
    scores = ex.cross_fit(ex.build("learner", "glm"), x, level, None, 1, ex.Context()).held_out()
    steps = (level.cat.codes.to_numpy()[:, None] >= [1, 2]).astype(float)
    given = x.to_numpy(), steps, study.outcomes, 1 - scores.cumsum(axis=1)[:, :2]
    sweeps = {"num_gfr": 0, "num_burnin": 500, "num_mcmc": 500}
    theirs, _ = cpu_seconds(lambda: BCFModel().sample(*given, **sweeps))
    short = {"use": "causal_forest", "propensity": "glm", "chains": 1, "warmup": 500, "draws": 500}
    model = ex.build("model", short)
    ours = min(cpu_seconds(lambda: model.fit(study, ex.Context()))[0] for _ in range(2))
    print(f"1,000 sweeps: stochtree {theirs:.2f} s, ours {ours:.3f} s ({theirs / ours:.0f}x)")


if __name__ == "__main__":
    use_one_core()
    present = {"weighting": has_r("twang") and DATA.exists(), "forest": find_spec("stochtree")}
    for name in sys.argv[1:] or filter(present.get, present):
        {"weighting": weighting, "forest": forest}[name]()
