"""The tree engine beside dbarts and bartz, on one core: python tests/benchmarks/sweeps.py

A peer is used if it is installed: `Rscript` with dbarts on the PATH, or the Python package bartz.
"""

import subprocess
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from common import cpu_seconds, friedman, friedman_study, has_r, use_one_core

import exposura as ex
from exposura.simulations import Mixture
from exposura_plugins.bart import BART, SoftBART
from exposura_plugins.sepbart import SepBART
from exposura_plugins.tsbart import TsBART

SWEEPS = 1000  # half of them warm-up, and every fifth of the rest kept
RUN = {"chains": 1, "warmup": SWEEPS // 2, "draws": SWEEPS // 10, "thin": 5}
# Milliseconds per sweep of two R programs that are in no registry, on a machine where dbarts took
# 3.11 at 5,000 rows. They are scaled by the time that dbarts takes here.
SOFTBART, SEPBART, DBARTS = 30, 270, 3.11


def ours(model, study, test=None):
    """Times are for the whole of `fit` and `predict`, with encoding and storing."""
    seconds, surface = cpu_seconds(lambda: model.fit(study, ex.Context(seed=1)))
    found = {"ms": 1000 * seconds / SWEEPS}
    if test is not None:
        seconds, drawn = cpu_seconds(lambda: surface.predict(test))
        found["predict ns"] = 1e9 * seconds / drawn.size / model.trees
        found["rmse"] = np.sqrt(np.mean((drawn.mean(axis=0) - test["truth"]) ** 2))
    return found


def dbarts(train, test):
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("train.csv", "test.csv")]
        for table, file in zip((train, test), files, strict=True):
            table.to_csv(file, index=False)
        script = Path(__file__).with_name("dbarts.R")
        printed = subprocess.check_output(["Rscript", script, *files, str(SWEEPS)], text=True)
    return dict(
        zip(["ms", "probit ms", "predict ns", "rmse"], map(float, printed.split()), strict=True)
    )


def bartz(train):
    from bartz.BART import gbart

    x, y = train.filter(regex=r"x\d").to_numpy("float32"), train["y"].to_numpy("float32")

    def sample():
        fit = gbart(x, y, ntree=200, nskip=250, ndpost=10, keepevery=5, printevery=None)
        return fit.sigma.block_until_ready()

    sample()  # compiles
    return {"ms": 1000 * cpu_seconds(sample)[0] / 300}


def main():
    use_one_core()
    test, found = friedman(10_000, seed=0), {}
    ours(BART(**RUN), friedman_study(test[:100]), test[:100])  # loads or compiles the kernels
    for rows in (500, 5000, 50_000):
        train = friedman(rows, seed=rows)
        study, probit = friedman_study(train), ours(BART(**RUN), friedman_study(train, "event"))
        found[rows, "bart"] = ours(BART(**RUN), study, test) | {"probit ms": probit["ms"]}
        if has_r("dbarts"):
            found[rows, "dbarts"] = dbarts(train, test)
        if find_spec("bartz"):
            found[rows, "bartz"] = bartz(train)
        if rows == 5000:
            found[rows, "softbart, 20 trees"] = ours(SoftBART(trees=20, **RUN), study, test)
            found[rows, "softbart"] = ours(SoftBART(**RUN), study, test)
            found[rows, "tsbart"] = ours(TsBART(**RUN), study, test)
    mixture, trees = Mixture().sample(2000, seed=0), {"exposure_trees": 20, "modifier_trees": 20}
    found[2000, "sepbart, 170 trees"] = ours(SepBART(**trees, **RUN), mixture)
    found[2000, "sepbart"] = ours(SepBART(**RUN), mixture)
    if (5000, "dbarts") in found:
        scale = found[5000, "dbarts"]["ms"] / DBARTS
        found[5000, "SoftBart (R, scaled), 20 trees"] = {"ms": SOFTBART * scale}
        found[2000, "SepBART (R, scaled), 170 trees"] = {"ms": SEPBART * scale}
    print(pd.DataFrame(found).T.sort_index().to_string(float_format="{:.3g}".format, na_rep=""))


if __name__ == "__main__":
    main()
