"""A fitted causal forest."""

from collections.abc import Mapping

import attrs
import pandas as pd

import exposura as ex
from exposura_plugins.forest.surface import ForestSurface

from .model import SCORE


def with_scores(rows: pd.DataFrame, scores: Mapping[str, ex.Predictor]) -> pd.DataFrame:
    """The rows, with their chances of being above each level of each exposure."""
    columns: dict[str, ex.Array] = {}
    for name, predictor in scores.items():
        above = 1 - predictor.predict(rows).cumsum(axis=1)[:, :-1]
        columns |= {f"{SCORE}{name} > level {k + 1}": own for k, own in enumerate(above.T)}
    return rows.assign(**columns)


@ex.savable
@attrs.frozen(eq=False)
class CausalSurface(ForestSurface):
    scores: Mapping[str, ex.Predictor]

    def widen(self, rows: pd.DataFrame) -> pd.DataFrame:
        return with_scores(rows, self.scores)
