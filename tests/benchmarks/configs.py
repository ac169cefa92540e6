"""Every component through `exposura run`: python tests/benchmarks/configs.py --help"""

import json
import tempfile
from functools import cache
from pathlib import Path

from common import command, use_one_core
from components import (
    FOR_ARMS,
    FOR_RISKS,
    KNOWN,
    SHAPES,
    SWEEPS,
    awkward,
    grid,
    settings_of,
    with_gaps,
)

import exposura as ex

BART = {"model": {"use": "bart", **SWEEPS, "draws": 100}}
ARMS = {"exposures": ["arm"], "ordered": {"arm": ["low", "mid", "top"]}}
GLM = {"model": "glm"}


def estimand(name):
    study = ARMS if name in FOR_ARMS else {"outcome": "event"} if name in FOR_RISKS else {}
    return {"estimands": name, "study": study} | (
        BART if "model" in ex.build("estimand", name).needs else {}
    )


CONFIGS = {
    "parquet": GLM | {"data": "data.parquet"},
    "impute gaps": GLM | {"data": "gaps.csv", "imputations": 2},
    "impute below limits": GLM | {"imputations": 2, "study": {"detection_limits": {"w0": 0.75}}},
    **{f"mapping {n}": GLM | {"mapping": settings_of("mapping", n)} for n in KNOWN["mapping"]},
    **{
        f"model {name}": {"model": settings_of("model", name)}
        | ({"study": ARMS, "estimands": "level_effects"} if name in FOR_ARMS else {})
        for name in KNOWN["model"]
    },
    **{
        f"learner {name}": estimand("weighted_effects")
        | {"propensity": settings_of("learner", name)}
        for name in KNOWN["learner"]
    },
    **{f"search {n}": {"estimands": "regional_effect", "search": n} for n in KNOWN["search"]},
    **{name: estimand(name) for name in KNOWN["estimand"] if "region" not in name},
    "load with data": estimand("average_effect"),
}


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(own)}" for key, own in value.items()) + "}"
    return json.dumps(value)


@cache
def data_file(folder, name, rows, shape):
    path, table = Path(folder, f"{shape}-{rows}-{name}"), awkward(rows, *SHAPES[shape])
    getattr(with_gaps(table) if "gaps" in name else table, f"to_{path.suffix[1:]}")(
        path, index=False
    )
    return path.name


def measure(name, rows, shape, folder, workers):
    exposures, covariates = (
        [f"{c}{k}" for k in range(n)] for c, n in zip("wx", SHAPES[shape], strict=True)
    )
    asked = {"seed": 1, "n_jobs": workers, "data": "data.csv", "study": {}} | CONFIGS[name]
    asked["data"] = data_file(folder, asked["data"], rows, shape)
    asked["study"] = {"outcome": "y", "exposures": exposures, "covariates": covariates} | asked[
        "study"
    ]
    with tempfile.TemporaryDirectory(dir=folder) as own:
        config, asked["data"] = Path(own, "analysis.toml"), f"../{asked['data']}"
        config.write_text("".join(f"{key} = {toml(value)}\n" for key, value in asked.items()))
        found = command(config)
        if "load" in name:
            found = command(config, "--fit", Path(own, "out", "fit.exposura"))
    return found[:2]


if __name__ == "__main__":
    use_one_core()
    grid(__doc__, CONFIGS, measure, most=6)
