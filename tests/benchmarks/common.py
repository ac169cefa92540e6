"""What the benchmarks share. They are scripts, run on demand on a quiet machine."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

import exposura as ex

DATA = Path(__file__).parents[3] / "shared" / "data"


def has_r(package):
    probe = ["Rscript", "-e", f"library({package})"]
    return shutil.which("Rscript") and not subprocess.run(probe, capture_output=True).returncode


def use_one_core():
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def cpu_seconds(work):
    began = time.process_time()
    value = work()
    return time.process_time() - began, value


def friedman(rows, seed):
    """Friedman's function of ten uniform columns, with unit noise; `truth` is without it."""
    rng = np.random.default_rng(seed)
    x = rng.random((10, rows))
    truth = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]
    table = pd.DataFrame(x.T).add_prefix("x").assign(truth=truth, y=rng.normal(truth))
    return table.assign(event=(rng.normal((truth - 14.4) / 5) > 0).astype(int))


def friedman_study(table, outcome="y"):
    return ex.Study(table, outcome, "x0", [f"x{k}" for k in range(1, 10)])


def medicare_like(rows, seed, exposures=7, modifiers=12):
    """Skewed, correlated, confounded exposures w0, w1, ... whose effect x4 modifies."""
    rng = np.random.default_rng(seed)
    x = 0.5 * rng.normal(size=rows) + rng.normal(size=(modifiers, rows))
    w = np.exp(
        0.4 * (0.3 * x[:exposures] + rng.normal(size=rows) + rng.normal(size=(exposures, rows)))
    )
    harm = np.log(w[0]) + 0.5 * np.sqrt(w[1] * w[2]) + 0.3 * np.tanh(w[3])
    y = rng.normal(np.sin(x[0]) + 0.5 * x[1] + 0.3 * x[2] * x[3] + harm * (1 + 0.3 * np.tanh(x[4])))
    return pd.DataFrame(w.T).add_prefix("w").join(pd.DataFrame(x.T).add_prefix("x")).assign(y=y)


def write_config(folder, table, more=""):
    """Columns that start with w are exposures, and those with x covariates."""
    table.to_csv(folder / "data.csv", index=False)
    exposures, covariates = ([name for name in table if name[0] == first] for first in "wx")
    study = f"[study]\noutcome = 'y'\nexposures = {exposures}\ncovariates = {covariates}\n"
    (folder / "analysis.toml").write_text(f"data = 'data.csv'\nseed = 1\n{study}{more}")
    return folder / "analysis.toml"


def command(config, *options, **environment):
    """Of `exposura run`: wall seconds, peak megabytes, and seconds by phase. Needs Linux."""
    arguments = [sys.executable, __file__, "run", config, "--quiet", "--out", config.parent / "out"]
    began = time.perf_counter()
    printed = subprocess.check_output([*arguments, *options], env=os.environ | environment)
    seconds, (megabytes, phases) = time.perf_counter() - began, json.loads(printed.splitlines()[-1])
    return seconds, megabytes, phases | {"rest": seconds - sum(phases.values())}


def _clocked(function, phase, seconds):
    def call(*arguments, **options):
        began = time.perf_counter()
        value = function(*arguments, **options)
        seconds[phase] += time.perf_counter() - began
        return value

    return call


if __name__ == "__main__":  # the command line, with a clock on each phase
    from exposura import cli
    from exposura.report.base import Report
    from exposura.runner import analysis, sampling

    seconds = Counter()
    for phase, owner, name in [
        ("imputing", analysis, "impute"),
        ("mapping", analysis.Analysis, "_map"),
        ("sampling", sampling, "fit_members"),
        ("sampling", sampling, "_extend"),
        ("estimands", sampling, "answer"),
        ("writing", Report, "write"),
    ]:
        setattr(owner, name, _clocked(getattr(owner, name), phase, seconds))
    cli.main()
    # `ru_maxrss` would count the parent's memory, which this process had before its exec.
    peak = Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]
    print(json.dumps([int(peak) / 1024, seconds]))
