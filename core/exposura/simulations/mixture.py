"""The designs of the SepBART paper (its section 5 and appendix C.2)."""

from collections.abc import Callable

import attrs
import numpy as np
import pandas as pd
from scipy.special import expit

from .. import settings
from ..draws import Array
from ..interventions import Set
from ..study import Study
from .scenario import Scenario, Seed

COVARIATES = tuple(f"x{k}" for k in range(1, 6))
EXPOSURES = tuple(f"w{k}" for k in range(1, 6))

# In every design h(x, w) is the exposures' main effect times one of these functions of x1 and x2.
_MODIFICATIONS: dict[str, Callable[[Array, Array], Array]] = {
    "strong": lambda x1, x2: 0.4 * (np.arctan(4 * x1) + np.cos(np.pi * x2)),
    "moderate": lambda x1, x2: 0.2 * (np.arctan(4 * x1) + np.cos(np.pi * x2)),
    "none": lambda x1, x2: 0 * (x1 + x2),
    "violation_1": lambda x1, x2: 0.5 * np.cos(x1) * np.cos(x2),
    "violation_2": lambda x1, x2: 0.35 * (x1 < 1) * (x2 < 1),
}


@attrs.frozen
class Mixture(Scenario):
    """Five confounded, correlated exposures whose effect x1 and x2 modify.

    Args:
        interaction: "strong", "moderate" or "none"; or "violation_1" or "violation_2", in which
            the two modify it jointly, against SepBART's assumption.
    """

    intervention, reference = Set(0.5), Set(-0.5)  # the paper's contrast
    interaction: str = settings.choice(*_MODIFICATIONS)

    def sample(self, rows: int = 2000, seed: Seed = None) -> Study:
        rng = np.random.default_rng(seed)
        x = rng.standard_normal((5, rows))
        centres = [
            expit(x[0]) - 0.5,
            0.1 * x[1] ** 2 - 0.1,
            0.3 * x[2],
            np.sin(x[1]),
            0.05 * x[3] ** 3,
        ]
        noise = np.sqrt(0.3) * rng.standard_normal(rows) + np.sqrt(0.7) * rng.standard_normal(
            (5, rows)
        )
        table = pd.DataFrame(np.vstack([x, centres + noise]).T, columns=[*COVARIATES, *EXPOSURES])
        return Study(table.assign(y=rng.normal(self.mean(table))), "y", EXPOSURES, COVARIATES)

    def mean(self, rows: pd.DataFrame) -> Array:
        x1, x2, x3 = (rows[name].to_numpy() for name in COVARIATES[:3])
        return (
            x1 + x2 - 0.5 * x3 + (1 + _MODIFICATIONS[self.interaction](x1, x2)) * _main_effect(rows)
        )

    def importance(self, reference: float = -0.5) -> tuple[float, dict[str, float]]:
        """The true φ and ψ, by quadrature over x1 and x2 and a million draws of the exposures."""
        grid = np.arange(-600, 600) / 100 + 0.005
        weights = np.exp(-(grid**2) / 2) / np.exp(-(grid**2) / 2).sum()
        values = _MODIFICATIONS[self.interaction](grid[:, None], grid)
        centred = values - weights @ values @ weights
        variance = weights @ centred**2 @ weights
        left = {"x1": weights @ (weights @ centred) ** 2, "x2": weights @ (centred @ weights) ** 2}
        shares = {
            name: 1 - left.get(name, variance) / variance if variance else np.nan
            for name in COVARIATES
        }
        at_reference = _main_effect(pd.DataFrame(reference, [0], EXPOSURES))
        effects = _main_effect(self.sample(1_000_000, seed=0).table) - at_reference
        return float(variance * np.mean(effects**2)), shares


def _main_effect(rows: pd.DataFrame) -> Array:
    w1, w2, w3 = (rows[name].to_numpy() for name in EXPOSURES[:3])
    smooth = w1 * np.exp(0.3 * w3) + np.arctan(w2) + np.sin(np.pi * w2 * w3)
    return (w1 > 0) + smooth + np.minimum(abs(w3), 1)
