"""The low-risk profile: applying one, and constructing one from the data."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

import exposura as ex


@attrs.frozen
class Profile(ex.Intervention):
    """An intervention that leaves a value alone where it is coded as missing."""

    change: ex.Intervention

    @classmethod
    def of(cls, given: ex.Intervention | Mapping[str, Any], study: ex.Study) -> "Profile":
        """From an intervention in any form, or a value for each of some exposures."""
        if isinstance(given, Mapping) and not set(given) & (set(ex.ACTIONS) - set(study.exposures)):
            return cls(ex.Set(given))
        return cls(ex.as_intervention(given))

    def apply(self, rows: pd.DataFrame, study: ex.Study) -> pd.DataFrame:
        changed = self.change.apply(rows, study)
        coded = [name for name in study.exposures if study.columns[name].filler is not None]
        kept = {n: changed[n].mask(study.unrecorded(rows, n), rows[n].array).array for n in coded}
        return changed.assign(**kept)

    def describe(self, study: ex.Study) -> str:
        return self.change.describe(study)

    def names(self, study: ex.Study) -> set[str]:
        return self.change.names(study)


def lowest_risk(
    fit: ex.Fit, candidates: Mapping[str, Sequence[Any]], context: ex.Context
) -> dict[str, Any]:
    """For each exposure on its own, the candidate value that gives the population least risk."""

    changes = [ex.Set({name: value}) for name, values in candidates.items() for value in values]

    def risks(member: ex.Member, rows: pd.DataFrame) -> ex.Array:
        return member.predict_each([change.apply(rows, fit.study) for change in changes])

    means = iter(fit.average(risks, context, quantities=len(changes)).fixed)
    return {
        name: values[int(np.argmin([np.nanmean(next(means)) for _ in values]))]
        for name, values in candidates.items()
    }


def split_rows(study: ex.Study, share: float, rng: np.random.Generator) -> NDArray[np.bool_]:
    """A random share of the cases, and the same share of the rest. Clusters stay whole."""
    places = ex.make_folds(len(study), rng, study.outcomes, clusters=study.clusters)
    return np.floor((places + 1) * share) > np.floor(places * share)
