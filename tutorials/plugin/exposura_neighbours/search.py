"""A search strategy."""

from collections.abc import Sequence

import attrs
import numpy as np

import exposura as ex


@attrs.frozen(kw_only=True)
class OneCut(ex.SearchStrategy):
    """The best single limit on one exposure."""

    name = "one_cut"

    def search(
        self, cuts: Sequence[ex.Cut], score: ex.Scorer, context: ex.Context
    ) -> ex.Region | None:
        scores = score(ex.Region(), cuts)
        return ex.Region([cuts[scores.argmax()]]) if np.isfinite(scores.max()) else None
