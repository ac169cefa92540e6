"""Effective draws per second beside dbarts: python tests/benchmarks/mixing.py [ROWS ...]

On one core, both run four chains of 200 trees on Friedman's function. The ESS is over all
four, so chains that stick in different places count for little. Small sizes are averaged over
several data sets.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from common import cpu_seconds, friedman, friedman_study, has_r, use_one_core

import exposura as ex
from exposura_plugins.bart import BART

WARMUP, DRAWS, THIN, PEOPLE = 1000, 500, 8, 100


def ours(train, test):
    model = BART(warmup=WARMUP, draws=DRAWS, thin=THIN)
    return cpu_seconds(lambda: model.fit(friedman_study(train), ex.Context(1)).predict(test))


def dbarts(train, test):
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{name}.csv") for name in ("train", "test", "draws")]
        train.to_csv(files[0], index=False)
        test.to_csv(files[1], index=False)
        script = ["Rscript", Path(__file__).with_name("mixing.R"), *files]
        seconds = subprocess.check_output([*script, *map(str, (WARMUP, DRAWS, THIN))], text=True)
        return float(seconds), pd.read_csv(files[2]).to_numpy()


def measures(seconds, drawn, truth):
    """Of each person's mean, and of the average effect of each of the five active columns."""
    means, *sides = drawn.T.reshape(-1, PEOPLE, 4, DRAWS)
    effects = (np.array(sides[::2]) - sides[1::2]).mean(axis=1)
    sizes = {
        "means": np.median(array_stats.ess(means)),
        "effects": np.median(array_stats.ess(effects)),
    }
    error = np.sqrt(np.mean((means.mean(axis=(1, 2)) - truth) ** 2))
    rates = {f"{name} per second": size / seconds for name, size in sizes.items()}
    return {"seconds": seconds, "rmse": error, **sizes, **rates}


if __name__ == "__main__":
    use_one_core()
    people, found = friedman(PEOPLE, seed=1), {}
    rows = people.filter(regex=r"x\d")
    sides = [rows.assign(**{f"x{k}": value}) for k in range(5) for value in (0.75, 0.3)]
    test = pd.concat([rows, *sides])
    BART(draws=2, warmup=0).fit(friedman_study(people), ex.Context()).predict(rows)  # compiles
    samplers = {"bart": ours} | ({"dbarts": dbarts} if has_r("dbarts") else {})
    for size in map(int, sys.argv[1:] or (500, 5000)):
        tables = [friedman(size, seed=size + 1 + k) for k in range(max(5000 // size, 1))]
        for name, sample in samplers.items():
            each = [measures(*sample(train, test), people["truth"]) for train in tables]
            found[size, name] = pd.DataFrame(each).mean()
    print(pd.DataFrame(found).T.to_string(float_format="{:.3g}".format))
