"""What the tests share."""

from pathlib import Path

import attrs
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import exposura as ex

DATA = Path(__file__).parents[2] / "shared" / "data"
TREE_MODELS = ["bart", "softbart", "tsbart", "sepbart"]
MODELS = ["glm", *TREE_MODELS]
BY_SCORES = {  # analyses of arms that rest on propensity scores
    "weighting": {"propensity": "glm", "estimands": "weighted_effects"},
    "targeted": {"propensity": "glm", "regression": "glm", "estimands": "targeted_effects"},
    "spline": {"propensity": "glm", "model": "gps_spline", "estimands": "level_effects"},
}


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


def write_config(folder, table, settings, exposure="a"):
    """The table and `a.toml`, with these settings for a study of y that adjusts for x."""
    table.to_csv(folder / "data.csv", index=False)
    study = f"[study]\noutcome = 'y'\nexposures = ['{exposure}']\ncovariates = ['x']\n"
    (folder / "a.toml").write_text(f"data = 'data.csv'\n{settings}\n{study}")
    return str(folder / "a.toml")


def targeted_by_hand(outcomes, expected, ratios):
    """TMLE's updated predictions of outcomes in [0, 1], and their uncentred influence values."""
    import statsmodels.api as sm

    options = {"family": sm.families.Binomial(), "offset": logit(expected), "var_weights": ratios}
    shift = sm.GLM(outcomes, np.ones(len(outcomes)), **options).fit().params.item()
    updated = expit(logit(expected) + shift)
    return updated, ratios * (outcomes - updated) + updated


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


@attrs.frozen
class GroupMeans(ex.OutcomeModel):
    """A point fit."""

    name = "group_means"

    def fit(self, study, context):
        means = study.table.groupby("a")["y"].mean()

        class Means(ex.Surface):
            def predict(self, rows):
                return rows["a"].map(means).to_numpy(float)

        return Means()


@attrs.frozen
class InSample(ex.OutcomeModel, ex.Surface):
    """A scenario's true risks as a case-control sample shows them."""

    name = "in_sample"
    scenario: object
    factor: float

    def fit(self, study, context):
        return self

    def predict(self, rows):
        risks = self.scenario.mean(rows)
        odds = self.factor * risks / (1 - risks)
        return np.tile(odds / (1 + odds), (2, 1))


def arms_table(rows=600, count=3, seed=0):
    """Each arm adds 1 to y, and x confounds them; z and site do nothing."""
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=(2, rows))
    arms = (x[:, None] * np.linspace(-0.5, 0.5, count) + rng.gumbel(size=(rows, count))).argmax(1)
    table = pd.DataFrame({"y": rng.normal(arms + x), "arm": np.array(list("abcde"))[arms]})
    return table.assign(x=x, z=z, site=rng.choice(["north", "south", "west"], rows))
