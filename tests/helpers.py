"""What the tests share."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import exposura as ex

DATA = Path(__file__).parents[2] / "shared" / "data"
TREE_MODELS = ["bart", "softbart", "tsbart", "sepbart"]
MODELS = ["glm", *TREE_MODELS]


def shared(name):
    if not (DATA / name).exists():
        pytest.skip(f"{name} is not beside the checkout")
    return DATA / name


def quick(name, **settings):
    """A model's settings, with short chains."""
    short = {} if name == "glm" else {"chains": 2, "warmup": 200, "draws": 150, "thin": 2}
    return {"use": name, **short, **settings}


def run(table, model, *estimands, exposures=("a",), covariates=(), seed=1, n_jobs=-1, **roles):
    study = ex.Study(table, "y", exposures, covariates, **roles)
    analysis = ex.Analysis(model=model, estimands=list(estimands) or ["average_effect"])
    return analysis.run(study, seed=seed, n_jobs=n_jobs, progress=False)


def row(result, **where):
    """The one row of the result's table that has these values."""
    table = result.table
    (found,) = table.index[(table[list(where)] == pd.Series(where, dtype=object)).all(axis=1)]
    return table.loc[found]


def agrees(estimate, truth, precision):
    """Within four standard errors of the truth, and those small enough to mean something."""
    return estimate["se"] < precision and abs(estimate["estimate"] - truth) < 4 * estimate["se"]


def linear_table(rows=500, seed=0, noise=0.5):
    """y = 2a - b + x + noise, where x confounds a."""
    rng = np.random.default_rng(seed)
    x, b = rng.normal(size=(2, rows))
    a = 0.5 * x + rng.normal(size=rows)
    group = rng.choice(["north", "south", "west"], rows)
    y = 2 * a - b + x + noise * rng.normal(size=rows)
    return pd.DataFrame({"y": y, "a": a, "b": b, "x": x, "group": group})
