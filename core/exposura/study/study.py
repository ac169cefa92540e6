"""A table whose columns have roles."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri

from ..errors import InputError, listing, require_known
from ..settings import as_names
from .checks import check_information, check_roles, complete_rows
from .columns import Column
from .outcome import event_of

MOST_REPEATS = 100
ROWS_PER_FEATURE = 20


class Study:
    """The rows to analyse, checked and typed. Incomplete rows are dropped and counted.

    Args:
        table: One row per person or place. It is not changed, and other columns are ignored.
        outcome: A numeric column, or one with two levels.
        exposures: What interventions act on.
        covariates: What to adjust for; they must precede the exposures.
        categorical: Numeric columns whose values are only codes.
        continuous: Columns that are measurements, although only two values occur.
        ordered: Columns with ordered levels: their names, or each one's levels from low to high.
        event: The level of a binary outcome that counts as 1.
        labels: Names to show in figures, by column.

    Attributes:
        table: The complete rows, under their original index. A binary outcome is 0 or 1.
        percentiles: The rows that quantiles are taken from.
        columns: The kind and levels of each column.
        notes: What was done to the data, in words.
    """

    def __init__(
        self,
        table: pd.DataFrame,
        outcome: str,
        exposures: str | Iterable[str],
        covariates: str | Iterable[str] = (),
        *,
        categorical: str | Iterable[str] = (),
        continuous: str | Iterable[str] = (),
        ordered: str | Iterable[str] | Mapping[str, Sequence[Any]] = (),
        event: Any = None,
        labels: Mapping[str, str] | None = None,
    ) -> None:
        if not isinstance(table, pd.DataFrame):
            raise InputError(
                "A study takes a pandas DataFrame; `read_table` gives one from a file."
            )
        self.outcome = outcome
        self.exposures, self.covariates = as_names(exposures), as_names(covariates)
        self.labels = dict(labels or {})
        categorical, continuous = as_names(categorical), as_names(continuous)
        orders = ordered if isinstance(ordered, Mapping) else dict.fromkeys(as_names(ordered), ())
        self._source = table.copy(deep=False), {"categorical": categorical, "ordered": orders}
        check_roles(table, self, [*categorical, *continuous, *orders, *self.labels])
        complete, self.notes = complete_rows(table[[outcome, *self.predictors]])
        self.dropped = len(table) - len(complete)
        self.columns = {
            name: Column(name, "continuous")
            if name in continuous
            else Column.infer(complete[name], name in categorical, orders.get(name))
            for name in complete.columns
        }
        self.table = self.conform(complete, complete.columns)
        self.percentiles = self.table
        check_information(self)
        self.event = event_of(self.columns[outcome], event)
        if self.binary:
            self.table[outcome] = (self.table[outcome] == self.event).astype(float)
            shown = f"{self.event:g}" if isinstance(self.event, float) else self.event
            self.notes += (f"The event is {outcome} = {shown}.",)

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        roles = (
            f"outcome={self.outcome!r}, exposures={self.exposures}, covariates={self.covariates}"
        )
        return f"Study({len(self):,} rows, {roles})"

    @property
    def predictors(self) -> tuple[str, ...]:
        return self.exposures + self.covariates

    @property
    def binary(self) -> bool:
        return self.columns[self.outcome].kind == "binary"

    @property
    def outcomes(self) -> NDArray[np.float64]:
        return self.table[self.outcome].to_numpy(float)

    def label(self, name: str) -> str:
        return self.labels.get(name, name)

    def conform(self, rows: pd.DataFrame, names: Iterable[str] | None = None) -> pd.DataFrame:
        """The predictors of other rows, typed as the study's own."""
        names = list(self.predictors if names is None else names)
        if absent := [name for name in names if name not in rows.columns]:
            raise InputError(f"The rows given have no column {listing(absent)}.")
        typed = {name: self.columns[name].conform(rows[name]).array for name in names}
        return pd.DataFrame(typed, index=rows.index)

    def quantile(self, name: str, probability: float) -> Any:
        """A quantile of a column; one of its levels unless it is continuous."""
        column, values = self.columns[name], self.percentiles[name]
        if column.kind == "continuous":
            return float(np.quantile(values, probability))
        if not column.numeric and not column.ordered:
            raise InputError(
                f"{name!r} has no quantiles, since its levels have no order. "
                f"Set it to one of {listing(column.levels)}."
            )
        codes = pd.Categorical(values, column.levels).codes
        return column.levels[int(np.quantile(codes, probability, method="inverted_cdf"))]

    def typical(self, name: str) -> Any:
        """The mean of a continuous column, or else its most common level."""
        values = self.table[name]
        return values.mean() if self.columns[name].kind == "continuous" else values.mode().iloc[0]

    def scores(self, names: Iterable[str], degree: int = 1) -> NDArray[np.float64]:
        """Columns as features: powers of each number's normal score, and indicators of levels."""
        parts = [np.empty((len(self), 0))]
        for name in names:
            if (column := self.columns[name]).levels:
                codes = pd.Categorical(self.table[name], column.levels).codes
                parts.append(np.eye(len(column.levels))[codes])
            else:
                score = ndtri((self.table[name].rank().to_numpy() - 0.5) / len(self))
                parts.append(np.vander(score, degree + 1)[:, :-1])
        return np.hstack(parts)

    def features(self, names: Iterable[str]) -> NDArray[np.float64]:
        """For a flexible regression: a constant and the columns' scores, cubic if rows allow."""
        cubic = self.scores(names := list(names), degree=3)
        scores = cubic if cubic.shape[1] * ROWS_PER_FEATURE <= len(self) else self.scores(names)
        return np.column_stack([np.ones(len(self)), scores])

    def split(self, by: str) -> dict[Any, "Study"]:
        """A study for each level of a column of the original table.

        A covariate that is constant within a level is left out there.
        """
        source, kinds = self._source
        require_known([by], source.columns, "column in `by`:")
        if by in (self.outcome, *self.exposures):
            raise InputError(f"`by` cannot be the outcome or an exposure, as {by!r} is.")
        if not 0 < source[by].nunique() <= MOST_REPEATS:
            count = source[by].nunique()
            raise InputError(
                f"`by` takes a column of 1 to {MOST_REPEATS} levels; {by!r} has {count:,}."
            )
        studies = {}
        continuous = [name for name, column in self.columns.items() if column.kind == "continuous"]
        for level, rows in source.groupby(source[by], observed=True):
            complete = rows.dropna(subset=[self.outcome, *self.predictors])
            covariates = [name for name in self.covariates if complete[name].nunique() != 1]
            try:
                studies[level] = Study(
                    rows,
                    self.outcome,
                    self.exposures,
                    covariates,
                    **kinds,
                    continuous=continuous,
                    event=self.event,
                    labels=self.labels,
                )
            except InputError as error:
                raise InputError(f"Where {by} = {level}: {error}") from None
            if constant := [name for name in self.covariates if name not in covariates]:
                studies[level].notes += (f"Left out {listing(constant)}, constant in this level.",)
        return studies

    def missing_in(self, name: str) -> int:
        """How many rows of the original table lack a value in a column."""
        return int(self._source[0][name].isna().sum())

    def take(self, positions: NDArray[np.intp]) -> "Study":
        """Some rows, perhaps repeated, with the same kinds and levels."""
        part = copy.copy(self)
        part.table = self.table.iloc[positions]
        return part

    def with_exposures(self, exposures: pd.DataFrame) -> "Study":
        """The same rows with other exposures, as a mapping gives them."""
        kept = self.table[[self.outcome, *self.covariates]]
        table = pd.concat([kept, exposures.set_axis(kept.index)], axis=1)
        mapped = Study(table, self.outcome, exposures.columns, self.covariates)
        mapped.columns |= {name: self.columns[name] for name in kept.columns}
        mapped.notes, mapped.dropped = self.notes, self.dropped
        mapped.event, mapped.labels = self.event, self.labels
        return mapped
