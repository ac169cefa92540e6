"""Whole runs of `exposura run` on all cores: python tests/benchmarks/commands.py [CASE ...]"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd
from common import command, medicare_like, write_config

import exposura as ex
from exposura.simulations import Mixture

DATA = Path(__file__).parents[3] / "shared" / "data"
AVERAGE = "[[estimands]]\nuse = 'average_effect'\n"
ROWS = "[[estimands]]\nuse = 'conditional_effect'\n"
IMPORTANCE = "[[estimands]]\nuse = 'heterogeneity_importance'\n"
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


CASES = {
    "first": (lambda: medicare_like(200, 0), SHORT.format(20, 20)),  # with an empty cache
    "small": (lambda: medicare_like(200, 0), SHORT.format(20, 20)),
    **{f"paper {seed}": (partial(paper, seed), AVERAGE + IMPORTANCE) for seed in range(1, 6)},
    "10,000": (lambda: medicare_like(10_000, 0), SHORT.format(50, 100) + ROWS),
    "100,000": (lambda: medicare_like(100_000, 0), SHORT.format(50, 100) + ROWS),
    "bart 100,000": (
        lambda: medicare_like(100_000, 0),
        "[model]\nuse = 'bart'\ndraws = 500\n" + ROWS,
    ),
    "glm 100,000": (lambda: medicare_like(100_000, 0), "[model]\nuse = 'glm'\n" + ROWS),
    "medicare": (lambda: medicare_like(38_702, 0), AVERAGE + IMPORTANCE),
}
if DATA.exists():
    CASES |= {"california": (california, ""), "pollutants": (pollutants, "")}

if __name__ == "__main__":
    for name in sys.argv[1:] or CASES:
        table, settings = CASES[name]
        with tempfile.TemporaryDirectory() as folder:
            cache = {"NUMBA_CACHE_DIR": folder} if name == "first" else {}
            seconds, megabytes, results = command(
                write_config(Path(folder), table(), settings), **cache
            )
        effect = "{estimate:.3g} ({lower:.3g} to {upper:.3g})".format(**results.iloc[0])
        mixing = f"{effect}, R-hat {results['rhat'][0]:.3f}, ESS {results['ess'][0]:.0f}"
        print(f"{name:14}{seconds:8.1f} s{megabytes:7.0f} MB   {mixing}", flush=True)
