"""Whether the model's risks match the events in the sample."""

import numpy as np
import pandas as pd

import exposura as ex
from exposura import Array

GROUPS = 10


def calibration(fit: ex.Fit, context: ex.Context) -> pd.DataFrame:
    """The share of events in each tenth of predicted risk, with its exact interval.

    In a case-control study both are of the sample, as the model saw it.
    """
    control, case = fit.study.stratum_weights()

    def risks(member: ex.Member, rows: pd.DataFrame) -> Array:
        return ex.scale_odds(member.surface.predict(rows), control / case)

    predicted = fit.per_row(risks, context)["estimate"]
    limits = np.unique(predicted.quantile(np.arange(1, GROUPS) / GROUPS))
    groups = pd.DataFrame({"predicted": predicted, "observed": fit.study.outcomes}).groupby(
        limits.searchsorted(predicted)
    )
    table = groups.mean().assign(rows=groups.size()).reset_index(drop=True)
    lower, upper = ex.share_interval(table["observed"], table["rows"], fit.level)
    return table.assign(lower=lower, upper=upper)
