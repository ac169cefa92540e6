"""Every step, by size and shape: python tests/benchmarks/components.py --help"""

import argparse
import tempfile
import threading
import time
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from threadpoolctl import threadpool_limits

import exposura as ex
from exposura import registry
from exposura.imputation import impute

SHAPES = {"narrow": (3, 4), "wide": (15, 30)}
SWEEPS = {"chains": 1, "warmup": 50, "draws": 50}
KNOWN = {kind: sorted(entries) for kind, entries in registry.installed().entries.items()}
FOR_ARMS = ("causal_forest", "gps_spline", "level_effects", "weighted_effects", "targeted_effects")
FOR_RISKS = ("relative_risks", "attributable_fraction")


def awkward(rows, exposures, covariates):
    """Skewed exposures with ties, and covariates of which every third has six levels."""
    rng = np.random.default_rng([rows, exposures])
    x = rng.normal(size=(covariates, rows))
    sources = rng.normal(size=(2, rows))[np.arange(exposures) % 2]
    w = np.exp(0.4 * (0.4 * x[0] + sources + rng.normal(size=(exposures, rows)))).round(2)
    mean = np.sin(x[0]) + 0.4 * x[1] + (w[0] > 1.3) * (1 + 0.5 * np.tanh(x[1])) + np.sqrt(w[1])
    table = pd.DataFrame(w.T).add_prefix("w").join(pd.DataFrame(x.T.round(1)).add_prefix("x"))
    for name in table.filter(like="x").columns[2::3]:
        table[name] = np.array(list("abcdef"))[(table[name] + 3).clip(0, 5).astype(int)]
    arms = np.array(["low", "mid", "top"])[np.searchsorted([0.7, 1.4], w[0])]
    y = rng.normal(mean)
    return table.assign(
        y=y,
        event=(y > 2.5) * 1,
        arm=arms,
        weight=1 + 3 * rng.random(rows),
        psu=rng.integers(60, size=rows),
    )


def with_gaps(table):
    hidden = np.random.default_rng(0).random((len(table), 3)) < 0.15
    return table.assign(**table[["w1", "x1", "x2"]].mask(hidden))


def settings_of(kind, name):
    own = {"glm": {}, "horseshoe": {"draws": 100}, "gps_spline": {}, "factors": {"factors": 2}}
    own |= {"scikit_learn": {"estimator": "GaussianNB"}}
    scores = {"propensity": "glm"} if name in FOR_ARMS else {}
    return {"use": name, **own.get(name, SWEEPS if kind == "model" else {}), **scores}


class Steps:
    def __init__(self, rows, shape, folder, workers):
        self.table, self.folder, self.workers = awkward(rows, *SHAPES[shape]), Path(folder), workers
        self.exposures, self.covariates = (list(self.table.filter(regex=rf"{c}\d")) for c in "wx")
        self.context = ex.Context(1, workers)

    def study(self, outcome="y", arms=False, table=None, **settings):
        table, exposures = self.table if table is None else table, "arm" if arms else self.exposures
        orders = {"arm": ["low", "mid", "top"]}
        return ex.Study(table, outcome, exposures, self.covariates, ordered=orders, **settings)

    def run(self, study, **parts):
        return ex.Analysis(**parts).run(study, seed=1, n_jobs=self.workers, progress=False)

    def fitted(self, *given):
        return self.run(self.study(*given), model={"use": "bart", **SWEEPS, "draws": 100})

    @cached_property
    def result(self):
        return self.fitted().estimate("average_effect", "conditional_effect", "response_curves")

    def reading(self, suffix):
        path = self.folder / f"data.{suffix}"
        getattr(self.table, f"to_{suffix}")(path, index=False)
        return partial(ex.read_table, path)

    def imputing(self, limits):
        gappy = self.table if limits else with_gaps(self.table)
        return partial(impute, self.study(table=gappy, detection_limits=limits), 2, self.context)

    def model(self, name, outcome="y", **design):
        model = ex.build("model", settings_of("model", name))
        study = self.study(outcome, name in FOR_ARMS, **design)
        return partial(model.fit, study.adjusting_for_weights(), self.context)

    def learner(self, name):
        given = settings_of("learner", name)
        table = self.study(arms=True).table
        features = table[self.covariates]
        return partial(ex.build("learner", given).fit, features, table["arm"], None, self.context)

    def estimand(self, name):
        risks = name in FOR_RISKS
        if "model" not in ex.build("estimand", name).needs:
            return partial(self.run, self.study(arms=True), estimands=name)
        return partial(self.fitted("event" if risks else "y", name in FOR_ARMS).estimate, name)

    def mapping(self, name):
        mapping = ex.build("mapping", settings_of("mapping", name))
        return partial(mapping.fit, self.study(), self.context)

    def loading(self):
        self.result.save(self.folder / "fit")
        return partial(ex.load, self.folder / "fit", self.table, progress=False)


STEPS = {
    **{f"read {kind}": partial(Steps.reading, suffix=kind) for kind in ("csv", "parquet")},
    "study": lambda steps: steps.study,
    "impute gaps": partial(Steps.imputing, limits=None),
    "impute below limits": partial(Steps.imputing, limits={"w0": 0.75}),
    **{f"mapping {name}": partial(Steps.mapping, name=name) for name in KNOWN["mapping"]},
    **{f"model {name}": partial(Steps.model, name=name) for name in KNOWN["model"]},
    **{
        f"model {n}, binary": partial(Steps.model, name=n, outcome="event") for n in ("bart", "glm")
    },
    "model bart, survey": partial(Steps.model, name="bart", weights="weight", cluster="psu"),
    **{f"learner {name}": partial(Steps.learner, name=name) for name in KNOWN["learner"]},
    **{
        f"search {name}": lambda s, name=name: partial(
            s.run, s.study(), search=name, estimands="regional_effect"
        )
        for name in KNOWN["search"]
    },
    **{
        name: partial(Steps.estimand, name=name)
        for name in KNOWN["estimand"]
        if "region" not in name
    },
    "save": lambda steps: partial(steps.result.save, steps.folder / "fit"),
    "load with data": Steps.loading,
    "write": lambda steps: partial(steps.result.write, steps.folder / "out"),
}


def measure(work):
    """Seconds, and the most megabytes that the process held meanwhile."""
    process, done, sizes = psutil.Process(), threading.Event(), []
    sizes.append(process.memory_info().rss)

    def watch():
        while not done.wait(0.02):
            sizes.append(process.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    began = time.perf_counter()
    try:
        work()
    finally:
        done.set()
    return time.perf_counter() - began, max(sizes) / 1e6


@cache
def import_and_compile(name, folder):
    STEPS[name](Steps(300, "narrow", folder, 1))()


def time_step(name, rows, shape, folder, workers):
    import_and_compile(name, folder)
    return measure(STEPS[name](Steps(rows, shape, folder, workers)))


def grid(description, names, time_one, most):
    """Print the seconds and megabytes of each name, at ever more rows."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--rows", nargs="+", type=int, default=[500, 5000, 50_000, 500_000])
    parser.add_argument("--shapes", nargs="+", default=list(SHAPES), choices=SHAPES)
    parser.add_argument("--only", nargs="+", default=[""], help="the steps whose names hold these")
    parser.add_argument("--most", type=float, default=most, help="seconds, past which no more rows")
    parser.add_argument("--workers", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for shape in options.shapes:
            for name in [name for name in names if any(part in name for part in options.only)]:
                print(f"{shape:7}{name:26}", end="")
                for rows in options.rows:
                    seconds, megabytes = time_one(name, rows, shape, folder, options.workers)
                    print(f"{seconds:8.2f} s{megabytes:6.0f} MB", end="", flush=True)
                    if seconds > options.most and rows > 500:
                        break
                print()


if __name__ == "__main__":
    with threadpool_limits(1):
        grid(__doc__, STEPS, time_step, most=6)
