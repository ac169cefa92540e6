"""The ordered causal forest beside its rivals: python tests/calibration/diet.py --help"""

import argparse
import time
from importlib.util import find_spec

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import exposura as ex
from exposura.simulations import DietaryPatterns, OrderedLevels
from exposura_plugins.factors.rotation import match

MODELS = ["causal_forest", "horseshoe", "bart", "stochtree"]
STEPS = {"use": "conditional_effect", "steps": True}
LIMITS = ["estimate", "lower", "upper"]


def ours(model, study, seed):
    result = ex.Analysis(model=model, estimands=STEPS).run(study, seed=seed, progress=False)
    rows = result.tables["conditional_effect_rows"]
    return rows[LIMITS].to_numpy().T.reshape(3, 2, -1), result.converged


def fit_stochtree(study, seed, **sweeps):
    """At its defaults, with an indicator for each step and the scores that ours has."""
    from stochtree import BCFModel

    x, level = study.table[list(study.covariates)], study.table["level"]
    scores = ex.cross_fit(ex.default("propensity"), x, level, None, None, ex.Context(seed))
    steps = (level.cat.codes.to_numpy()[:, None] >= [1, 2]).astype(float)
    given = x.to_numpy(), steps
    above, model = 1 - scores.held_out().cumsum(axis=1)[:, :2], BCFModel()
    began, options = time.process_time(), {"random_seed": seed, "num_threads": 1}
    model.sample(*given, study.outcomes, above, general_params=options, **sweeps)
    return time.process_time() - began, model.predict(*given, above)["tau_hat"]


def stochtree(study, seed):
    draws = fit_stochtree(study, seed)[1].reshape(len(study), -1, 2)
    limits = np.quantile(draws, [0.025, 0.975], axis=1)
    return np.concatenate([draws.mean(axis=1)[None], limits]).swapaxes(1, 2), np.nan


def measures(found, truth):
    estimate, lower, upper = found
    each = {
        "rmse": np.sqrt(np.mean((estimate - truth) ** 2, axis=-1)),
        "coverage": np.mean((lower <= truth) & (truth <= upper), axis=-1),
        "width": np.mean(upper - lower, axis=-1),
    }
    return {f"{name} {k + 1}": v for name, values in each.items() for k, v in enumerate(values)}


def levels(number, model, seeds):
    scenario, rows = OrderedLevels(number), []
    for seed in seeds:
        study, began = scenario.sample(500, seed), time.process_time()
        found, converged = (
            stochtree(study, seed) if model == "stochtree" else ours(model, study, seed)
        )
        more = {"converged": float(converged), "seconds": time.process_time() - began}
        rows.append(measures(found, scenario.steps(study.table)) | more)
    return pd.DataFrame(rows)


def patterns(simple, seeds):
    """The angle is the largest between the true and the estimated span of the loadings."""
    from scipy.linalg import subspace_angles

    rows = []
    for seed in seeds:
        scenario = DietaryPatterns(simple, draw=seed)
        study = scenario.sample(500, seed)
        first, second = (ex.build("mapping", "factors").fit(study, ex.Context(k)) for k in (1, 2))
        loadings = first.centre.loadings
        rows.append({"four factors": float(loadings.shape[1] == 4)})
        if loadings.shape == second.centre.loadings.shape == (20, 4):
            rows[-1]["degrees"] = np.degrees(subspace_angles(loadings, scenario.loadings).max())
            rows[-1]["between seeds"] = np.abs(loadings - second.centre.loadings).max()
        if simple and loadings.shape[1] == 4:
            rows[-1] |= effects(scenario, study, seed)
    return pd.DataFrame(rows)


def effects(scenario, study, seed):
    model = {"use": "causal_forest", "propensity": "glm", "draws": 50, "thin": 4}
    analysis = ex.Analysis(mapping="factors", model=model, estimands=STEPS)
    result = analysis.run(study, seed=seed, progress=False)
    found = result.tables["conditional_effect_rows"][LIMITS].to_numpy().T.reshape(3, 4, 2, -1)
    order, signs = match(result.fit.mapping.centre.loadings, scenario.loadings)
    found, flipped = found[:, order], signs < 0  # a flipped factor has its steps reversed
    found[:, flipped] = -found[[0, 2, 1]][:, flipped, ::-1]
    truth = scenario.steps(study.table).reshape(1, -1)
    return measures(found.reshape(3, 1, -1), truth) | {
        "rms of truth": np.sqrt(np.mean(truth**2)),
        "correlation": np.corrcoef(found[0].ravel(), truth[0])[0, 1],
    }


def show(title, table):
    print(f"\n{title}\n{table.agg(['mean', 'sem', 'max']).round(3).to_string()}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    present = [name for name in MODELS if name != "stochtree" or find_spec(name)]
    parser.add_argument("--models", nargs="+", default=present)
    parser.add_argument("--scenarios", nargs="+", default=["1", "2", "3", "3 simple"])
    parser.add_argument("--replicates", type=int, default=50)
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.replicates)
    with threadpool_limits(1):
        for name in options.scenarios:
            if name.startswith("3"):
                show(f"Scenario {name}", patterns("simple" in name, seeds))
                continue
            for model in options.models:
                show(f"Scenario {name}, {model}", levels(int(name), model, seeds))
