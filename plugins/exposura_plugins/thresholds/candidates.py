"""The cuts that a search may use."""

import itertools
import math
import numbers
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

import exposura as ex


@attrs.frozen(eq=False)
class Candidates:
    """Each exposure's rising thresholds. `cuts` has for each those below, and then above."""

    thresholds: dict[str, list[ex.Cut]]
    cuts: list[ex.Cut]
    places: dict[ex.Cut, int]

    @classmethod
    def of(cls, study: ex.Study, asked: int | str | Mapping[str, Any]) -> "Candidates":
        if isinstance(asked, Mapping):
            ex.require_known(asked, study.exposures, "exposure in `cuts`:")
            limits = dict(asked)
        else:
            limits = {name: _from_data(study, name, asked) for name in study.exposures}
        thresholds = {
            name: sorted(
                {placed(ex.Cut(name, False, at), study) for at in own}, key=lambda c: c.position
            )
            for name, own in limits.items()
        }
        for cut in itertools.chain(*thresholds.values()) if isinstance(asked, Mapping) else ():
            if not np.ptp(cut.contains(study.table) * 1) and len(thresholds[cut.exposure]) == 1:
                raise ex.InputError(f"Everyone is on the same side of the limit {cut} in `cuts`.")
        cuts = [
            attrs.evolve(cut, above=above)
            for own in thresholds.values()
            for above in (False, True)
            for cut in own
        ]
        return cls(thresholds, cuts, {cut: place for place, cut in enumerate(cuts)})

    def bins(self, study: ex.Study, name: str) -> np.ndarray:
        """How many of an exposure's thresholds each row is above."""
        column, values = study.columns[name], study.table[name]
        positions = values.to_numpy() if column.numeric else column.codes(values)
        return np.searchsorted([cut.position for cut in self.thresholds[name]], positions)


def placed(cut: ex.Cut, study: ex.Study) -> ex.Cut:
    """A cut that is checked against its column, and knows its rank if that has levels."""
    ex.require_known([cut.exposure], study.exposures, "exposure")
    column = study.columns[cut.exposure]
    if column.numeric:
        if not isinstance(cut.threshold, numbers.Real) or not math.isfinite(cut.threshold):
            raise ex.InputError(f"A limit on {column.name!r} must be a number: {cut.threshold!r}.")
        return attrs.evolve(cut, threshold=float(cut.threshold))
    if not column.ordered:
        raise ex.InputError(
            f"{column.name!r} has no order to set a limit in. List it in `ordered`."
        )
    ex.require_known([cut.threshold], column.levels, f"level of {column.name!r}")
    rank = column.levels.index(cut.threshold)
    return ex.Cut(cut.exposure, cut.above, column.levels[rank], rank)


def _from_data(study: ex.Study, name: str, most: int | str) -> list[Any]:
    """Every gap between observed values or, if they are too many, those at even quantiles."""
    column = study.columns[name]
    if column.levels:
        return list(column.levels[:-1])
    values = np.unique(study.percentiles.seen(column)[0])
    places = np.arange(len(values) - 1)
    if isinstance(most, int) and len(places) > most:
        quantiles = [study.quantile(name, k / (most + 1)) for k in range(1, most + 1)]
        places = np.unique(values.searchsorted(quantiles, "right").clip(1, len(places)) - 1)
    return [_roundest(*values[place : place + 2].tolist()) for place in places]


def _roundest(low: float, high: float) -> float:
    """The number of fewest digits that is at least `low` and below `high`."""
    for digits in range(-math.ceil(math.log10(max(abs(low), abs(high)))), 324):
        for rounded in (round(low, digits), round(low + 10.0**-digits / 2, digits)):
            if low <= rounded < high:
                return rounded + 0.0
    return low
