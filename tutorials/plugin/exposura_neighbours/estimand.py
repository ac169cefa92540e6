"""An estimand, with a table and a figure of its own."""

from typing import TYPE_CHECKING

import attrs
import numpy as np
import pandas as pd

import exposura as ex

if TYPE_CHECKING:
    from matplotlib.figure import Figure

QUANTILES = (0.1, 0.25, 0.5, 0.75)


@attrs.frozen
class ShareHelped(ex.Estimand):
    """The share of people whose mean outcome would fall if every exposure were at a quantile."""

    name = "share_helped"
    exposure_kinds = ("continuous",)
    conditional = True

    def estimate(self, fit: ex.Fit, context: ex.Context) -> ex.Findings:
        changes = [ex.Quantile(p) for p in QUANTILES]

        def helped(member: ex.Member, rows: pd.DataFrame) -> np.ndarray:
            changed = (change.apply(rows, fit.study) for change in changes)
            return np.array([member.surface.difference(one, rows) < 0 for one in changed])

        shares = fit.average(helped, context, quantities=len(changes))
        estimates = [
            fit.estimate(share, scale="share", **fit.describe(change, ex.Observed()))
            for share, change in zip(shares, changes, strict=True)
        ]
        table = pd.DataFrame([estimate.row() for estimate in estimates])
        return ex.Findings(estimates, {"shares": table}, {"shares": draw})


def draw(table: pd.DataFrame) -> "Figure":
    figure, (axes,) = ex.figures.panels(1, "The share who would be helped", (6, 2))
    ex.figures.intervals(axes, table, "intervention")
    return figure
