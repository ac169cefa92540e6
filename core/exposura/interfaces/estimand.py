"""Estimands: the questions that an analysis answers."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, ClassVar

import attrs

from .. import settings
from ..context import Context
from ..estimates import Findings
from ..study import Study
from .component import Component
from .model import OutcomeModel

if TYPE_CHECKING:
    from ..fit import Fit


@attrs.frozen
class Estimand(Component, ABC):
    """Turns a fit into estimates, tables and figures.

    Attributes:
        label: The user's own name for it.
        converge: The user's own choice of `steers`.
        needs: Which of "model", "propensity", "regression" and "search" it uses.
        conditional: It needs a model of the mean given the covariates, not only on average.
        relative: It can answer in ratios alone, as a case-control study without a prevalence needs.
        steers: Sampling goes on until its estimates have converged. Otherwise they are only marked.
    """

    kind = "estimand"
    needs: ClassVar[Collection[str]] = ("model",)
    designs: ClassVar[Collection[str]] = ()  # unless it needs only a model
    conditional: ClassVar[bool] = False
    relative: ClassVar[bool] = False
    steers: ClassVar[bool] = False

    label: str | None = settings.text(kw_only=True)
    converge: bool | None = settings.flag(None, kw_only=True)

    def check_model(self, model: OutcomeModel, study: Study) -> None:
        """Raise an `InputError` if the model cannot answer the question. Runs before fitting."""

    def check_fit(self, fit: "Fit") -> None:
        """Like `check`, with the components and the unmapped study at hand, but no surface yet."""

    @abstractmethod
    def estimate(self, fit: "Fit", context: Context) -> Findings: ...

    def across(self, levels: Mapping[str, Findings], fit: "Fit") -> Findings:
        """What more to report of an analysis repeated over levels; `fit` is the first one's."""
        return Findings()
