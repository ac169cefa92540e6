"""A table whose columns have roles."""

import copy
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri

from ..errors import InputError, listing
from ..settings import as_names
from . import gaps
from .checks import check_information, check_roles
from .columns import Column
from .design import design_of
from .detection import Limits, describe_limits, flag_of
from .outcome import describe_outcome, event_of
from .percentiles import Percentiles
from .preparing import choose_rows, fill, observed_values
from .sample import Sample
from .selection import SELECTION, Expected
from .splitting import Source, split
from .survey import LOG_WEIGHT, UNIT, Survey, check_survey, describe_survey

MAPPED = re.compile(r"factor_\d+")  # may be labelled before a mapping has made it
ROWS_PER_FEATURE = 20
NOWHERE = Source(pd.DataFrame(), pd.DataFrame(), np.zeros(0, bool))


class Study(Sample):
    """The rows to analyse, checked and typed. Rows without an outcome are dropped and counted.

    Args:
        table: One row per person or place. It is not changed, and other columns are ignored.
        outcome: A numeric column, or one with two levels.
        exposures: What interventions act on.
        covariates: What to adjust for; they must precede the exposures.
        categorical: Numeric columns whose values are only codes.
        continuous: Columns that are measurements, although only two values occur.
        ordered: Columns with ordered levels: their names, or each one's levels from low to high.
        event: The level of a binary outcome that counts as 1.
        design: "cohort", or "case_control" if rows were sampled by their outcome.
        prevalence: Of the event in the population of a case-control study.
        weights: The column of sampling weights. Rows without a positive one are dropped.
        strata, cluster: The columns that say where each row was sampled. Clusters, such as primary
            sampling units or people measured repeatedly, are nested in strata.
        missing: What to do about gaps, in all columns or by column: "impute" (the default),
            "level", "indicator", "drop" or "impute_without_outcome".
        detection_limits: For each of some columns, its limit or the column that holds each row's.
            Values typed as "<0.05" need none.
        labels: Names to show, by column.

    Attributes:
        table: The rows used, under their original index. A binary outcome is 0 or 1. Values to be
            imputed are missing here, and never in a study that a component is given. A survey's
            table has further columns for the design.
        columns: The kind and levels of each column.
        to_impute: The method for each column that has gaps.
        censored: The columns that have values below a detection limit, still to be imputed.
        settings: The arguments that it was made with.
        indicators: For each column that has one, the covariate that flags its gaps.
        notes: What was done to the data, in words.
    """

    to_impute: dict[str, str]
    censored: tuple[str, ...]
    indicators: dict[str, str]
    _source: Source
    expected: Expected | None = None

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
        design: str | None = None,
        prevalence: float | None = None,
        weights: str | None = None,
        strata: str | None = None,
        cluster: str | None = None,
        missing: gaps.Choices = None,
        detection_limits: Limits = None,
        labels: Mapping[str, str] | None = None,
    ) -> None:
        if not isinstance(table, pd.DataFrame):
            raise InputError(
                "A study takes a pandas DataFrame; `read_table` gives one from a file."
            )
        self.outcome, self.labels = outcome, dict(labels or {})
        self.exposures, self.covariates = as_names(exposures), as_names(covariates)
        categorical, continuous = as_names(categorical), as_names(continuous)
        orders = ordered if isinstance(ordered, Mapping) else dict.fromkeys(as_names(ordered), ())
        named = Survey(weights, strata, cluster)
        labelled = [name for name in self.labels if not MAPPED.fullmatch(str(name))]
        check_roles(table, self, [*categorical, *continuous, *orders, *labelled, *named.names])
        asked = gaps.choose_methods(table[[outcome, *self.predictors]], missing)
        self.settings: dict[str, Any] = {
            "outcome": outcome,
            "exposures": self.exposures,
            "covariates": self.covariates,
            "categorical": categorical,
            "continuous": continuous,
            "ordered": dict(orders),
            "event": event,
            "design": design,
            "prevalence": prevalence,
            "weights": weights,
            "strata": strata,
            "cluster": cluster,
            "missing": {name: method for name, method in asked.items() if method},
            "detection_limits": detection_limits,
            "labels": dict(self.labels),
        }
        kept, beside, notes = choose_rows(self, table, named, asked)
        methods, continuous = gaps.settle(kept, asked), (*continuous, *self.censored)
        self.columns = {
            name: Column(name, "continuous")
            if name in continuous
            else Column.infer(kept[name].dropna(), name in categorical, orders.get(name))
            for name in kept.columns
        }
        fill(self, kept, methods)
        self.table = self.table.assign(**{str(name): own.array for name, own in beside.items()})
        notes += [*gaps.describe(kept, methods), *describe_limits(self.table, self.censored)]
        check_information(self)
        self.event = event_of(self.columns[outcome], event)
        self.design, self.prevalence = design_of(design, prevalence, self.binary), prevalence
        if self.binary:
            self.table[outcome] = (self.table[outcome] == self.event).astype(float)
        check_survey(self)
        self.notes = (*notes, *describe_outcome(self), *describe_survey(self))
        self.percentiles = Percentiles(observed_values(self), self.weights)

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
    def incomplete(self) -> bool:
        return bool(self.to_impute or self.censored)

    def adjusting_for_weights(self, adjusting: bool = True) -> "Study":
        """The same study with a last covariate for any sampling weights, or without it."""
        if not self.weighted or adjusting == (SELECTION in self.covariates):
            return self
        other = copy.copy(self)
        if not adjusting:
            other.covariates, other.table = self.covariates[:-1], self.table.drop(columns=SELECTION)
        elif expected := Expected({}, np.zeros(1)) if self.incomplete else Expected.of(self):
            other.covariates, other.expected = (*self.covariates, SELECTION), expected
            other.columns = {**self.columns, SELECTION: Column(SELECTION, "continuous")}
            other.table = self.table.assign(**{SELECTION: expected.beyond(self, self.table)})
            other.percentiles = Percentiles(
                other.table[[SELECTION]], self.weights, self.percentiles
            )
        return other

    def modifiers(self, chosen: Iterable[str] | None) -> tuple[str, ...]:
        """Some covariates, or by default all. A weight that is adjusted for is among them."""
        if chosen is None:
            return self.covariates
        return tuple(dict.fromkeys([*chosen, *{SELECTION}.intersection(self.covariates)]))

    def label(self, name: str) -> str:
        return self.labels.get(name, name)

    def unrecorded(self, rows: pd.DataFrame, name: str) -> NDArray[np.bool_]:
        """Which typed rows have the level "Missing" in a column, or its indicator set."""
        if name in self.indicators:
            return rows[self.indicators[name]].to_numpy(bool)
        filler = self.columns[name].filler
        return np.zeros(len(rows), bool) if filler is None else np.asarray(rows[name] == filler)

    def conform(self, rows: pd.DataFrame, names: Iterable[str] | None = None) -> pd.DataFrame:
        """The predictors of other rows, typed as the study's own, and any log weights."""
        wanted = list(self.predictors if names is None else names)
        derived = SELECTION in wanted and SELECTION not in rows
        flags = {flag: n for n, flag in self.indicators.items() if n in rows and flag not in rows}
        rows = rows.assign(**{flag: rows[name].isna().to_numpy() for flag, name in flags.items()})
        if absent := [name for name in wanted if name not in (*rows.columns, SELECTION)]:
            raise InputError(f"The rows given have no column {listing(absent)}.")
        given = [name for name in wanted if name in rows]
        typed = pd.DataFrame({n: self.columns[n].conform(rows[n]).array for n in given}, rows.index)
        if self.weighted and names is None:
            typed = typed.assign(**self.survey.weights_in(rows))
        if self.expected and derived:
            typed[SELECTION] = self.expected.beyond(self, typed)
        return typed

    def quantile(self, name: str, probability: float) -> Any:
        """A quantile in the population; one of the column's levels unless it is continuous."""
        return self.percentiles.of(self.columns[name], probability)

    def typical(self, name: str) -> Any:
        """The population's mean of a continuous column, or else its most common level."""
        return self.percentiles.typical(self.columns[name])

    def ranks(self, name: str) -> NDArray[np.float64]:
        """The share of the population below each row, counting half of those level with it."""
        _, places = np.unique(self.columns[name].codes(self.table[name]), return_inverse=True)
        shares = np.bincount(places, self.weights) / len(self)
        return (shares.cumsum() - shares / 2)[places]

    def scores(self, names: Iterable[str], degree: int = 1) -> NDArray[np.float64]:
        """Columns as features: powers of each number's normal score, and indicators of levels."""
        parts = [np.empty((len(self), 0))]
        for name in names:
            if (column := self.columns[name]).levels:
                parts.append(np.eye(len(column.levels))[column.codes(self.table[name])])
            else:
                ranks = self.ranks(name).clip(0.5 / len(self), 1 - 0.5 / len(self))
                parts.append(np.vander(ndtri(ranks), degree + 1)[:, :-1])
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
        return split(self, self._source, by)

    @property
    def original(self) -> pd.DataFrame:
        """The table that it was made from; empty if it was resampled or completed."""
        return self._source.table

    def with_table(self, table: pd.DataFrame) -> "Study":
        """Other typed rows, with the same kinds, levels and percentiles."""
        other = copy.copy(self)
        other.table, other._source = table, NOWHERE
        other.to_impute = {n: method for n, method in self.to_impute.items() if table[n].hasnans}
        other.censored = tuple(
            name for name in self.censored if np.any(table.get(flag_of(name), False))
        )
        vars(other).pop("_mean_weight", None)
        return other

    def take(self, positions: NDArray[np.intp]) -> "Study":
        """Some rows, perhaps repeated, with the same kinds, levels and percentiles."""
        return self.with_table(self.table.iloc[positions])

    def with_exposures(self, exposures: pd.DataFrame) -> "Study":
        """The same rows with other exposures, as a mapping gives them."""
        design = [name for name in (LOG_WEIGHT, UNIT) if name in self.table]
        mapped = copy.copy(self)
        kept = list(dict.fromkeys([self.outcome, *self.covariates, *design]))
        mapped.exposures, exposures = tuple(exposures.columns), exposures.set_axis(self.table.index)
        check_roles(pd.concat([self.table[kept], exposures], axis=1), mapped, [])
        new = {name: Column.infer(exposures[name].dropna()) for name in mapped.exposures}
        mapped.columns = {name: self.columns[name] for name in kept if name not in design} | new
        mapped.indicators = {n: flag for n, flag in self.indicators.items() if n in kept}
        typed = mapped.conform(exposures, new)
        mapped.table = pd.concat([self.table[kept[:1]], typed, self.table[kept[1:]]], axis=1)
        mapped.percentiles = Percentiles(typed, self.weights, self.percentiles)
        check_information(mapped)
        return mapped
