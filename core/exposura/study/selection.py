"""The sampling weight as a covariate, for models that cannot take it as a weight.

Only what the other covariates do not tell of it is used. Otherwise it would stand in for them as a
modifier, and could not be held still while they vary.
"""

from typing import TYPE_CHECKING

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import InputError
from ..state import savable
from .survey import LOG_WEIGHT

if TYPE_CHECKING:
    from .study import Study

SELECTION = "sampling weight"
BINS = 5
LEAST_EXPLAINED, ALL_EXPLAINED = 0.2, 0.99  # of the log weight's variance, by the covariates
MOST_EXPLAINED = 0.8  # by the outcome or one exposure
MOST_FAVOURED = 2.0  # how much likelier cases may be to be sampled than others like them


@savable
@attrs.frozen(eq=False)
class Expected:
    """The log weight as a sum of steps in the covariates, so that few weights stay few."""

    cuts: dict[str, NDArray[np.float64]]
    slopes: NDArray[np.float64]

    @classmethod
    def of(cls, study: "Study") -> "Expected | None":
        """None if the covariates determine the weight."""
        cuts, weights = {}, study.table[LOG_WEIGHT].to_numpy()
        for name in study.covariates:
            codes = (column := study.columns[name]).codes(study.table[name])
            steps = np.quantile(codes, np.arange(1, BINS) / BINS)
            cuts[name] = np.arange(len(column.levels) - 1.0) if column.levels else np.unique(steps)
        matrix = cls(cuts, np.zeros(0))._matrix(study, study.table)
        slopes, _, rank, _ = np.linalg.lstsq(matrix.T @ matrix, matrix.T @ weights)
        left = np.sum((weights - matrix @ slopes) ** 2) / max(len(study) - rank, 1) / weights.var()
        if 1 - left < LEAST_EXPLAINED or rank * BINS > len(study):
            return cls({}, np.zeros(1))
        return None if 1 - left > ALL_EXPLAINED else cls(cuts, slopes.astype(float))

    def _matrix(self, study: "Study", rows: pd.DataFrame) -> NDArray[np.float64]:
        steps = [study.columns[n].codes(rows[n])[:, None] > own for n, own in self.cuts.items()]
        return np.column_stack([np.ones(len(rows)), *steps])

    def beyond(self, study: "Study", rows: pd.DataFrame) -> NDArray[np.float64]:
        """Of typed rows."""
        if LOG_WEIGHT not in rows:
            raise InputError(
                "The model adjusts for the sampling weight, so each of the rows given needs a "
                f"positive {study.survey.weights!r}."
            )
        return (rows[LOG_WEIGHT].to_numpy() - self._matrix(study, rows) @ self.slopes).round(9)


def check_selection(study: "Study", model: str) -> None:
    """Adjusting for a weight that follows the outcome or an exposure would erase the effect."""
    weights, followed = study.table[LOG_WEIGHT].to_numpy(), []
    for name in (*study.exposures, *[study.outcome] * (not study.binary)):
        features = study.features([name])
        left = weights - features @ np.linalg.lstsq(features, weights)[0]
        followed += [name] * bool(left.var() < (1 - MOST_EXPLAINED) * weights.var())
    if study.binary:
        others = study.features(name for name in study.predictors if name != SELECTION)
        matrix = np.column_stack([study.outcomes, others])
        slope = np.linalg.lstsq(matrix.T @ matrix, matrix.T @ weights)[0][0]
        error = weights.std() / np.sqrt(len(study) * study.outcomes.var())
        followed += [study.outcome] * bool(abs(slope) > max(np.log(MOST_FAVOURED), 3 * error))
    if followed:
        raise InputError(
            f"The model {model!r} adjusts for the sampling weight, which is right only if "
            f"selection preceded exposure, but the weights follow {followed[0]!r}."
        )
