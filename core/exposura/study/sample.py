"""Rows as a sample: whom they stand for, and how sums over them vary."""

import copy
from functools import cached_property
from typing import Self

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .design import DesignName, case_weights
from .survey import LOG_WEIGHT, UNIT, Survey


class Sample:
    """The part of a `Study` that follows from how its rows were drawn."""

    table: pd.DataFrame
    outcome: str
    design: DesignName
    prevalence: float | None
    survey: Survey

    def __len__(self) -> int:
        return len(self.table)

    @property
    def outcomes(self) -> NDArray[np.float64]:
        return self.table[self.outcome].to_numpy(float)

    @property
    def ratios_only(self) -> bool:
        """A case-control study without a prevalence tells nothing of risks or their differences."""
        return self.design == "case_control" and self.prevalence is None

    @property
    def weighted(self) -> bool:
        """Whether it has sampling weights that differ."""
        return LOG_WEIGHT in self.table

    @property
    def surveyed(self) -> bool:
        return self.weighted or UNIT in self.table

    @property
    def weights(self) -> NDArray[np.float64]:
        """How much of the population each row stands for; 1 on average. They are no precisions."""
        return self.weights_of(self.table)

    @property
    def survey_weights(self) -> NDArray[np.float64]:
        """To fit a model with: 1 outside a survey, as the core corrects a case-control surface."""
        return self.weights if self.weighted else np.ones(len(self.table))

    def weights_of(self, rows: pd.DataFrame) -> NDArray[np.float64]:
        """Of some of the study's rows."""
        if self.weighted:
            return np.exp(rows[LOG_WEIGHT].to_numpy()) / self._mean_weight
        if self.design == "cohort":
            return np.ones(len(rows))
        return self.stratum_weights()[rows[self.outcome].to_numpy(int)]

    @cached_property
    def _mean_weight(self) -> float:
        return float(np.exp(self.table[LOG_WEIGHT].to_numpy()).mean())

    def stratum_weights(self, prevalence: float | None = None) -> NDArray[np.float64]:
        """The weight of a control and of a case, perhaps at another prevalence; 1 in a cohort."""
        if self.design == "cohort":
            return np.ones(2)
        return case_weights(prevalence or self.prevalence, float(self.outcomes.mean()))

    @property
    def strata(self) -> NDArray[np.intp]:
        """Each row's number among the parts of the study that were sampled separately."""
        if UNIT in self.table:
            return self.survey.stratum_of[self.table[UNIT]]
        return self.outcomes.astype(np.intp) * (self.design == "case_control")

    @property
    def clusters(self) -> NDArray[np.intp] | None:
        """The number of each row's cluster, if there are clusters."""
        return None if self.survey.cluster is None else self.table[UNIT].to_numpy()

    @property
    def cluster_count(self) -> int:
        """Without clusters, each row is its own."""
        return len(self.table) if self.clusters is None else len(pd.unique(self.clusters))

    @property
    def effective_size(self) -> float:
        """Kish's: as many equally weighted rows would give a mean the same precision."""
        return float(self.weights.sum() ** 2 / (self.weights @ self.weights))

    @property
    def by_cluster(self) -> pd.DataFrame:
        """The table, indexed by any clusters: learners then keep those whole in their own folds."""
        clusters = self.clusters
        return (
            self.table if clusters is None else self.table.set_axis(pd.Index(clusters, name=UNIT))
        )

    def unclustered(self) -> Self:
        """The same study, for a model that is to take its rows as independent."""
        other = copy.copy(self)
        other.survey = attrs.evolve(self.survey, cluster=None)
        return other

    @property
    def degrees(self) -> int:
        """The degrees of freedom of a variance."""
        if UNIT in self.table:
            return self.survey.degrees(self.table[UNIT].to_numpy())
        return len(self) - 1

    def covariance(self, influence: NDArray[np.float64]) -> NDArray[np.float64]:
        """Of estimates whose errors are sums of rows x estimates, under the sampling design."""
        if UNIT in self.table:
            return self.survey.covariance(influence, self.table[UNIT].to_numpy())
        strata = self.strata
        parts = [influence[strata == stratum] for stratum in np.unique(strata)]
        return np.sum([len(p) * np.atleast_2d(np.cov(p.T)) for p in parts if len(p) > 1], axis=0)
