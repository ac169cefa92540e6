"""The versions of a study that are fitted: its imputations, each with a draw of the mapping."""

from collections.abc import Sequence

import attrs
import numpy as np
from numpy.typing import NDArray

from ..context import Context
from ..fit import Fit
from ..imputation import impute
from ..interfaces import Estimand, FittedMapping
from ..member import Member
from ..study import Study
from . import sampling


def members_of(completed: Sequence[Study], mapping: FittedMapping | None) -> tuple[Member, ...]:
    """The two share one axis; whichever are fewer are used in turn."""
    if mapping is None:
        return tuple(Member(study) for study in completed)
    versions, labels, members = mapping.versions(), mapping.labels(), []
    for number in range(max(len(completed), len(versions))):
        study, version = completed[number % len(completed)], versions[number % len(versions)]
        mapped = study.with_exposures(version.transform(study.table))
        mapped.labels = {**labels, **study.labels}
        mapped.percentiles = attrs.evolve(mapped.percentiles, given=version.quantile)
        members.append(Member(mapped, version))
    return tuple(members)


def fit_to_part(
    fit: Fit, rows: NDArray[np.bool_], context: Context, until: Estimand | None = None
) -> Fit:
    """The same fit with surfaces that have seen only some of the rows, imputed afresh.

    It predicts for everyone, but averages over those rows alone: elsewhere posterior noise would
    inflate a mean of rare risks. Chains run `until` an estimand has converged; without one, only
    the first member is fitted, at the model's least length.
    """
    wholes, count = (fit.members, fit.imputations) if until else (fit.members[:1], 1)
    completed = impute(fit.source.take(np.flatnonzero(rows)), count, context.child("impute"))

    def refit(number: int, context: Context) -> Member:
        whole, part = wholes[number], completed[number % len(completed)]
        typed = fit.prepare(whole, part.table)
        table = whole.study.table[rows].assign(**{str(n): typed[n].array for n in typed})
        fitted = sampling.fit_member(Member(whole.study.with_table(table)), fit.model, context)
        return sampling.with_surface(attrs.evolve(whole, counted=rows), fitted.surface, context)

    members = sampling.for_members(
        refit, range(len(wholes)), context, "Fitting to a part of the rows"
    )
    partial = attrs.evolve(fit, members=members, shared={})
    return sampling.converge(partial, [until], context)[0] if until else partial
