"""What an estimand reports."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import attrs
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import betaincinv

from .convergence import MAX_RHAT, MIN_ESS
from .draws import Array, Draws
from .state import savable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from .interfaces import Estimand

EffectScale = Literal["mean", "difference", "ratio", "odds_ratio", "share", "variance"]
Drawing: TypeAlias = Callable[[pd.DataFrame], "Figure"]
NOT_CONVERGED = f"Not converged (needs R-hat ≤ {MAX_RHAT} and ESS ≥ {MIN_ESS})."


def share_interval(share: ArrayLike, size: ArrayLike, level: float) -> tuple[Array, Array]:
    """Clopper and Pearson's exact interval. The size may be an effective one."""
    inside, tail = np.multiply(share, size), (1 - level) / 2
    outside = np.subtract(size, inside)
    lower = np.where(inside > 0, betaincinv(inside, outside + 1, tail), 0)
    return lower, np.where(outside > 0, betaincinv(inside + 1, outside, 1 - tail), 1)


@savable
@attrs.frozen(kw_only=True)
class Estimate:
    """One headline number, which becomes a row of `Result.table`."""

    subgroup: str = ""
    variable: str = ""
    intervention: str = ""
    reference: str = ""
    scale: EffectScale
    estimate: float = np.nan
    se: float = np.nan
    lower: float = np.nan
    upper: float = np.nan
    rhat: float = np.nan
    ess: float = np.nan
    converged: bool = True
    supported: bool = True
    note: str = ""
    more: Mapping[str, float] = attrs.Factory(dict)  # further columns of the table
    draws: Draws | None = attrs.field(default=None, eq=False, repr=False)

    @classmethod
    def from_draws(cls, draws: Draws, level: float, note: str = "", **about: Any) -> "Estimate":
        """Summarise the draws of one quantity; `about` gives the other fields."""
        (numbers,) = draws.summary(level).to_dict("records")
        notes = [note, "" if numbers["converged"] else NOT_CONVERGED]
        if failed := int(np.isnan(draws.resampled).sum()):
            notes.append(f"{failed} of {draws.resampled.size} draws gave no number.")
        fields = {str(name): value for name, value in numbers.items()}
        return cls(**fields, **about, note=" ".join(filter(None, notes)), draws=draws)

    def row(self) -> dict[str, Any]:
        own = attrs.filters.exclude("draws", "more")
        return attrs.asdict(self, recurse=False, filter=own) | dict(self.more)


@attrs.frozen
class Findings:
    """An estimand's answer.

    Attributes:
        estimates: The headline numbers.
        tables: Per-row values, curves and the like. A function in place of a table is called
            only once sampling has ended.
        figures: Each is drawn from the table of the same name and nothing else, so that a figure's
            numbers can always be had.
        final: Sampling the fit further would not change the estimates.
        target: The same question, put so that the true surface can answer it: with any choices
            that were made from the data now fixed. Simulations take their truths from it.
    """

    estimates: Sequence[Estimate] = ()
    tables: Mapping[str, pd.DataFrame | Callable[[], pd.DataFrame]] = attrs.Factory(dict)
    figures: Mapping[str, Drawing] = attrs.Factory(dict)
    final: bool = False
    target: "Estimand | None" = None

    def table(self, name: str) -> pd.DataFrame:
        table = self.tables[name]
        return table if isinstance(table, pd.DataFrame) else table()

    def finished(self, details: bool = True) -> "Findings":
        """With the tables that were put off now made; without `details`, the estimates alone."""
        if not details:
            return attrs.evolve(self, tables={}, figures={})
        return attrs.evolve(self, tables={name: self.table(name) for name in self.tables})
