"""Whole runs of `exposura run` on all cores: python tests/benchmarks/commands.py [CASE ...]"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from common import DATA, command, medicare_like, write_config
from components import with_gaps

import exposura as ex
from exposura.simulations import Mixture, Thresholds

AVERAGE = "[[estimands]]\nuse = 'average_effect'\n"
IMPORTANCE = "[[estimands]]\nuse = 'heterogeneity_importance'\n"
BART = "[model]\nuse = 'bart'\n"
BKMR = "[model]\nuse = 'bkmr'\n"
RISKS = "".join(
    f"[[estimands]]\nuse = '{name}'\n"
    for name in ("relative_risks", "attributable_fraction", "shapley")
)
COMPLETE = "missing = 'drop'\n"
SKIPPED = "missing = { w_smoker_current = 'level', w_bp_treated = 'level' }\n"
PATTERNS = "[model]\nuse = 'causal_forest'\n[[estimands]]\nuse = 'level_effects'\n"
PATTERNS += "[mapping]\nuse = 'factors'\nfactors = 6\n"
NUTRIENTS = PATTERNS + "log = true\nenergy = 'x_energy_kcal'\n"
REGION = "[[estimands]]\nuse = 'regional_effect'\n"
EXHAUSTIVE = REGION + "[search]\nuse = 'exhaustive'\n"
SHORT = "[model]\nuse = 'sepbart'\nwarmup = {}\ndraws = {}\n"


def real(name, outcome, exposures, covariates):
    """A file of the shared data beside the checkout; regular expressions pick its columns."""
    table = ex.read_table(DATA / name)
    parts = (
        table.filter(regex=exposures).add_prefix("w_"),
        table.filter(regex=covariates).add_prefix("x_"),
    )
    return pd.concat(parts, axis=1).assign(y=table[outcome])


def paper(seed):
    return Mixture().sample(2000, seed).table


def california():
    air, social = "pm|ozone|toxic|traffic", "(poverty|school|unemployment|isolation)_pct|income"
    return real("california_tracts_pollution.csv", "heart_attack_ed_rate", air, social)


def pollutants():
    table = real("nhanes_pops_telomere.csv", "TELOMEAN", "LA$", "PCT|WBC|_cat|male|cot|age_cent")
    return table.assign(x_race_cat="group " + table["x_race_cat"].astype(str))


def pilot():
    return real("nhanes_diabetes_pilot.csv", "diabetes", "sbp|smoker|hdl|chol|bp_", "age|sex|race")


def twenty_predictors():
    table = medicare_like(5541, 0, exposures=20, modifiers=20).filter(regex="^(w|y|x[0-2]$)")
    return table.assign(y=(table["y"] > table["y"].quantile(0.785)) * 1)


def nutrients(outcome):
    parts = "^(?!.*(fat_g|total_folate|dfe|rae|glucose)).*_[mu]?g$"
    people = "^(age|sex|race|education|smoking|poverty_ratio|vigorous_recreation|energy_kcal)$"
    return real("nhanes_nutrients.csv", outcome, parts, people)


def paper_diet(rows=9298):
    """53 nutrients of six factors, and 13 covariates, as in the paper's cohort."""
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(rows, 13))).add_prefix("x")
    factors = 0.3 * x.to_numpy()[:, :6] + rng.normal(size=(rows, 6))
    loadings = np.eye(6)[np.arange(53) % 6] * 0.7 + rng.normal(0, 0.1, (53, 6))
    w = pd.DataFrame(rng.normal(factors @ loadings.T, 0.6)).add_prefix("w")
    mean = np.sin(x["x0"]) + 0.5 * x["x1"] + 0.3 * factors[:, 0] - (factors[:, 1] > 0) * x["x2"] / 3
    for name in x.columns[3:]:
        x[name] = pd.cut(x[name], [-9, -0.5, 0.5, 9], labels=["a", "b", "c"])
    return w.join(x).assign(y=rng.normal(mean, 2))


def metals():
    nine = "barium|cadmium|cobalt|cesium|molybdenum|lead|antimony|thallium|tungsten"
    people = "^(age|sex|race|bmi|poverty_ratio|cotinine|alcohol_g|urine_creatinine)$"
    return real("nhanes_metals_telomere.csv", "mean_telomere", nine, people)


def smooth(rows):
    table = Thresholds("smooth").sample(rows, 0).table
    return table.rename(columns=lambda n: n if n == "y" else "wx"[not n[1].isdigit()] + n)


CASES = {
    "twenty predictors": (twenty_predictors, BART + RISKS),
    "paper diet": (paper_diet, PATTERNS),
    "greedy 100,000": (partial(smooth, 100_000), REGION),
    "first": (lambda: medicare_like(200, 0), SHORT.format(20, 20)),  # with an empty cache
    "small": (lambda: medicare_like(200, 0), SHORT.format(20, 20)),
    **{f"paper {seed}": (partial(paper, seed), AVERAGE + IMPORTANCE) for seed in range(1, 6)},
    **{f"default {rows:,}": (partial(medicare_like, rows, 2), "") for rows in (500, 5000)},
    "gaps": (lambda: with_gaps(medicare_like(5000, 2)), ""),
    "bkmr 2,000": (partial(paper, 1), BKMR),
    "bkmr 40,000": (lambda: medicare_like(40_000, 0, exposures=5), BKMR),
    "medicare": (lambda: medicare_like(38_702, 0), AVERAGE + IMPORTANCE),
}
if DATA.exists():
    CASES |= {"california": (california, COMPLETE), "pollutants": (pollutants, COMPLETE)}
    CASES |= {
        "pilot": (pilot, SKIPPED + BART + RISKS),
        "bmi": (partial(nutrients, "bmi"), NUTRIENTS),
        "niehs": (partial(real, "niehs_1.csv", "Y", "X", "Z"), REGION),
        "metals": (metals, EXHAUSTIVE),
    }

if __name__ == "__main__":
    for name in sys.argv[1:] or CASES:
        table, settings = CASES[name]
        with tempfile.TemporaryDirectory() as folder:
            cache = {"NUMBA_CACHE_DIR": folder} if name == "first" else {}
            config = write_config(Path(folder), table(), settings)
            seconds, megabytes, phases = command(config, **cache)
            results = pd.read_csv(Path(folder, "out", "results.csv"))
        effect = "{estimate:.3g} ({lower:.3g} to {upper:.3g})".format(**results.iloc[0])
        mixing = f"{effect}, R-hat {results['rhat'][0]:.3f}, ESS {results['ess'][0]:.0f}"
        mixing += f", {results['converged'].mean():.0%} converged"
        print(f"{name:18}{seconds:8.1f} s{megabytes:7.0f} MB   {mixing}")
        print(" " * 22 + ", ".join(f"{key} {own:.1f}" for key, own in phases.items()), flush=True)
