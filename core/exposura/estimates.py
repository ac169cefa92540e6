"""What an estimand reports."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import attrs
import numpy as np
import pandas as pd

from .convergence import MAX_RHAT, MIN_ESS
from .draws import Draws

if TYPE_CHECKING:
    from matplotlib.figure import Figure

EffectScale = Literal["mean", "difference", "ratio", "odds_ratio", "share", "variance"]
Drawing: TypeAlias = Callable[[pd.DataFrame], "Figure"]
NOT_CONVERGED = f"Not converged (needs R-hat ≤ {MAX_RHAT} and ESS ≥ {MIN_ESS})."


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
        return attrs.asdict(self, recurse=False, filter=attrs.filters.exclude("draws"))


@attrs.frozen
class Findings:
    """An estimand's answer.

    Attributes:
        estimates: The headline numbers.
        tables: Per-row values, curves and the like. A function in place of a table is called
            only once sampling has ended.
        figures: Each is drawn from the table of the same name and nothing else, so that a figure's
            numbers can always be had.
    """

    estimates: Sequence[Estimate] = ()
    tables: Mapping[str, pd.DataFrame | Callable[[], pd.DataFrame]] = attrs.Factory(dict)
    figures: Mapping[str, Drawing] = attrs.Factory(dict)

    def table(self, name: str) -> pd.DataFrame:
        table = self.tables[name]
        return table if isinstance(table, pd.DataFrame) else table()

    def finished(self) -> "Findings":
        return attrs.evolve(self, tables={name: self.table(name) for name in self.tables})
