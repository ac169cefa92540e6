"""Example analyses, as a data file and a config file that a user can go on to edit."""

from collections.abc import Callable
from pathlib import Path

import attrs
import numpy as np
import pandas as pd

from .errors import InputError, require_known
from .report import files


@attrs.frozen
class Demo:
    name: str
    story: str
    table: Callable[[], pd.DataFrame]
    config: str

    def write(self, folder: Path) -> Path:
        """Put the two files in a folder, and return the config file's path."""
        files.prepare(folder)
        config = folder / f"{self.name}.toml"
        contents = {
            folder / f"{self.name}.csv": self.table().to_csv(index=False, lineterminator="\n"),
            config: f'data = "{self.name}.csv"\n{self.config}',
        }
        for path, text in contents.items():
            if path.exists() and path.read_bytes() != text.encode():
                raise InputError(f"{path} exists and is not the demo's. Choose another folder.")
        for path, text in contents.items():
            path.write_bytes(text.encode())
        return config


def _districts(rows: int = 1500) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    poverty, age = 60 * rng.beta(2, 4, rows), rng.normal(40, 5, rows)
    urban, sources = rng.random(rows) < 0.5, rng.normal(size=rows)

    def pollutant(typical: float, shared: float) -> np.ndarray:
        spread = shared * sources + 0.01 * (poverty - 20) + rng.normal(0, 0.8, rows)
        return np.asarray(typical * np.exp(0.25 * spread))

    pm25, no2, ozone = pollutant(10, 0.6), pollutant(20, 0.6), pollutant(60, 0.2)
    harm = np.where(urban, 0.6, 0.3) * pm25 + 2 * np.log(no2)
    rate = 5 + harm + 0.08 * poverty + 0.2 * (age - 40) + rng.normal(0, 1.5, rows)
    area = np.where(urban, "urban", "rural")
    columns = {
        "rate": rate,
        "pm25": pm25,
        "no2": no2,
        "ozone": ozone,
        "poverty": poverty,
        "age": age,
    }
    return pd.DataFrame(columns).round(2).assign(area=area)


_MIXTURE = Demo(
    "mixture",
    "Hospital admissions in 1,500 simulated districts. In truth, each unit of pm25 adds 0.3 to the "
    "rate in rural districts and 0.6 in urban ones, no2 adds 2 log(no2), and ozone does nothing.",
    _districts,
    """seed = 1

[study]
outcome = "rate"
exposures = ["pm25", "no2", "ozone"]
covariates = ["poverty", "age", "area"]

[model]
use = "sepbart"

[[estimands]]
use = "average_effect"
label = "all three, upper against lower quartile"

[[estimands]]
use = "conditional_effect"
label = "two units less pm25"
intervention = { shift = { pm25 = -2 } }
reference = "observed"
by = "area"
""",
)
DEMOS = {demo.name: demo for demo in [_MIXTURE]}


def find(name: str) -> Demo:
    require_known([name], DEMOS, "demo")
    return DEMOS[name]
