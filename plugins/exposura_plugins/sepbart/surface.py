"""A fitted SepBART, and its anchored parts."""

from collections.abc import Iterable

import attrs
import pandas as pd

import exposura as ex
from exposura import Array
from exposura_plugins.forest.surface import ForestSurface


@attrs.frozen(eq=False)
class Parts:
    """Draws x rows of each part of c + f(x) + g(w) + Σ h_j(x_j, w), which add up to the mean.

    Each of f, g and h_j is zero wherever its covariates or its exposures are at their anchors.
    For a binary outcome they are on the probit scale.
    """

    constant: Array
    f: Array
    g: Array
    h: dict[str, Array]


@ex.savable
@attrs.frozen(eq=False)
class SepBARTSurface(ForestSurface):
    """Parts are anchored at each column's mean or, if it has levels, at the most common one."""

    study: ex.Study
    modifiers: tuple[str, ...]

    def parts(self, rows: pd.DataFrame) -> Parts:
        study, rows = self.study, self.study.conform(rows)
        anchor = study.conform(
            pd.DataFrame({n: [study.typical(n)] * len(rows) for n in study.predictors})
        )

        def mean_with(observed: Iterable[str]) -> Array:
            return self.linear_predictor(anchor.assign(**{n: rows[n].array for n in observed}))

        constant, exposed = mean_with([]), mean_with(study.exposures)
        h = {
            name: mean_with([name, *study.exposures]) - mean_with([name]) - exposed + constant
            for name in self.modifiers
        }
        return Parts(constant, mean_with(study.covariates) - constant, exposed - constant, h)
