"""Sampling weights, strata and clusters.

Each row's weight and sampling unit are further columns of a study's table, so that they follow the
row into every fold and resample.
"""

from typing import TYPE_CHECKING

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..errors import InputError, listing
from ..state import savable
from .columns import as_floats

if TYPE_CHECKING:
    from .study import Study

LOG_WEIGHT, UNIT = "(log weight)", "(sampling unit)"
DESIGNS = ("weights", "cluster")
FEWEST_DEGREES = 4


@savable
@attrs.frozen(eq=False)
class Survey:
    """The names of the design's columns, and what must be known of rows that are not used.

    Attributes:
        units: How many clusters, or else rows, were drawn in each stratum. They are numbered
            stratum by stratum. One that is alone gets an empty partner, which widens intervals.
        typical: The mean weight, which the others are taken relative to.
    """

    weights: str | None = None
    strata: str | None = None
    cluster: str | None = None
    units: NDArray[np.intp] = attrs.Factory(lambda: np.zeros(0, np.intp))
    typical: float = 1.0

    @property
    def names(self) -> list[str]:
        return [name for name in (self.weights, self.strata, self.cluster) if name is not None]

    @property
    def stratum_of(self) -> NDArray[np.intp]:
        """Of each unit."""
        return np.repeat(np.arange(len(self.units)), self.units)

    def read(self, table: pd.DataFrame) -> tuple["Survey", pd.DataFrame]:
        """The design of a whole table, and its columns. Rows of no weight have none."""
        survey, columns = self, pd.DataFrame(index=pd.RangeIndex(len(table)))
        if self.weights is not None:
            raw = _weights(table[self.weights])
            if not (raw > 0).any():
                raise InputError(f"No row has a positive weight in {self.weights!r}.")
            survey = attrs.evolve(survey, typical=float(raw[raw > 0].mean()))
            columns[LOG_WEIGHT] = survey.log_weights(table[self.weights])
        if self.strata is not None or self.cluster is not None:
            units, columns[UNIT] = self._number(table)
            survey = attrs.evolve(survey, units=units)
        return survey, columns

    def log_weights(self, weights: pd.Series) -> NDArray[np.float64]:
        """Rounded, so that the weights' unit leaves no trace."""
        raw = _weights(weights)
        return np.log(np.where(raw > 0, raw, np.nan) / self.typical).round(11)

    def weights_in(self, rows: pd.DataFrame) -> dict[str, NDArray[np.float64]]:
        """The column of log weights for other rows, if all of them have one."""
        if LOG_WEIGHT in rows:
            return {LOG_WEIGHT: rows[LOG_WEIGHT].to_numpy()}
        logs = self.log_weights(rows[self.weights]) if self.weights in rows else np.array([np.nan])
        return {} if np.isnan(logs).any() else {LOG_WEIGHT: logs}

    def _number(self, table: pd.DataFrame) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Clusters are nested in strata, so their names may repeat. A row without one gets -1."""
        rows = np.arange(len(table))
        strata = 0 * rows if self.strata is None else _codes(table[self.strata])
        clusters = rows if self.cluster is None else _codes(table[self.cluster])
        known, numbers = (strata >= 0) & (clusters >= 0), np.full(len(table), -1)
        pairs, places = np.unique((strata * len(table) + clusters)[known], return_inverse=True)
        own = pairs // len(table)
        drawn = np.bincount(own)
        units = np.maximum(drawn, 2)
        spare = (units - drawn).cumsum() - (units - drawn)
        numbers[known] = (np.arange(len(pairs)) + spare[own])[places]
        return units, numbers

    def covariance(self, influence: NDArray[np.float64], units: NDArray[np.intp]) -> np.ndarray:
        """Of sums over the rows, from how their totals differ among the units of each stratum."""
        strata = self.stratum_of
        totals = np.transpose([np.bincount(units, part, len(strata)) for part in influence.T])
        means = np.add.reduceat(totals, self.units.cumsum() - self.units) / self.units[:, None]
        centred = (totals - means[strata]) * np.sqrt(self.units / (self.units - 1))[strata, None]
        return centred.T @ centred

    def degrees(self, units: NDArray[np.intp]) -> int:
        """Of freedom: the units that have rows, less their strata."""
        present = np.bincount(self.stratum_of[np.unique(units)])
        return int(np.maximum(present[present > 0] - 1, 1).sum())


def _codes(names: pd.Series) -> NDArray[np.intp]:
    codes, distinct = pd.factorize(names)
    if names.dtype.kind == "f" and (np.spacing(np.abs(distinct.to_numpy())) > 1).any():
        raise InputError(
            f"The identifiers in {names.name!r} are too long for floating-point numbers, which "
            "round different ones to the same. Store them as text."
        )
    return codes


def _weights(values: pd.Series) -> NDArray[np.float64]:
    numbers, known = np.full(len(values), np.nan), values.notna().to_numpy()
    numbers[known] = as_floats(values[known])
    if (numbers < 0).any():
        row = values.index[numbers < 0][0]
        raise InputError(f"Weights cannot be negative, as {values.name!r} is in row {row}.")
    return numbers


def check_survey(study: "Study") -> None:
    survey = study.survey
    if survey.names and study.design == "case_control":
        raise InputError(
            "A case-control study takes no `weights`, `strata` or `cluster`. Leave out `design` "
            "and `prevalence`, give weights that include the sampling of cases and controls, and "
            "use `glm` or an estimand that needs no model."
        )
    if study.outcome in survey.names:
        raise InputError(f"The outcome {study.outcome!r} cannot also describe the design.")
    if UNIT not in study.table:
        return
    if lacking := int((study.table[UNIT] < 0).sum()):
        names = listing(filter(None, [survey.strata, survey.cluster]))
        raise InputError(f"{lacking:,} of the rows used lack their stratum or cluster ({names}).")
    if study.degrees < FEWEST_DEGREES:
        raise InputError(
            f"With {study.table[UNIT].nunique()} clusters in {survey.cluster!r}, the design has "
            f"only {study.degrees} degrees of freedom, too few for an interval. List the column "
            "as a covariate instead."
        )


def describe_survey(study: "Study") -> list[str]:
    survey, notes = study.survey, []
    if survey.weights:
        notes.append(
            f"Weighted by {survey.weights}: an effective size of {study.effective_size:,.0f}."
        )
    if UNIT in study.table:
        strata = np.unique(study.strata)
        clusters = f"{study.table[UNIT].nunique():,} clusters ({survey.cluster})"
        parts = [clusters] * bool(survey.cluster)
        parts += [f"{len(strata):,} strata ({survey.strata})"] * bool(survey.strata)
        notes.append(f"{' in '.join(parts)}: {study.degrees:,} degrees of freedom.")
    return notes
