"""Importance for any surface, from small blocks of rows crossed with each other's columns.

What a group of columns alone explains is E Var(τ | the rest), and that is half the mean squared
change in τ when a row takes the group's values from a donor. With every varied column in the group
and any row as the donor it is the total variance.
"""

from collections.abc import Callable, Iterator, Sequence

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

import exposura as ex
from exposura import Array

Donors = NDArray[np.intp] | None
PREDICTIONS = 6_000_000  # pairs x draws
FEWEST_PAIRS, MOST_PAIRS, LARGEST_BLOCK = 2048, 200_000, 64
CHUNK = 1 << 21
TEST_PAIRS = 512
ROUNDING = 1e-16  # a variance this small, against the outcome's, is none


@attrs.frozen
class Question:
    """How much τ varies with the `varied` columns, the other predictors being held.

    τ is the mean outcome, less that under `reference` if there is one.
    """

    varied: tuple[str, ...]
    reference: ex.Intervention | None
    study: ex.Study  # whose quantiles the reference means

    def changes(
        self,
        member: ex.Member,
        rows: NDArray[np.intp],
        groups: Sequence[tuple[Sequence[str], Donors]],
        rng: np.random.Generator,
    ) -> Iterator[tuple[Array, list[NDArray[np.intp]]]]:
        """For each group: draws x rows of the change in τ when it comes from a donor, and the
        rows of the study that each change is made of.
        """
        table = member.study.table
        held = [name for name in member.study.predictors if name not in self.varied]
        anyone, partners = (_others(member, rows, rng) for _ in range(2))
        crossed = _borrow(table.iloc[rows], table, held, partners)
        change = self._against(member.surface, crossed)
        if self.reference is not None:
            at_reference = self.reference.apply(crossed, self.study)
            change_at_reference = self._against(member.surface, at_reference)
        for columns, donors in groups:
            chosen = anyone if donors is None else _pick(donors[rows], member.fixed_weights, rng)
            changes = change(_borrow(crossed, table, columns, chosen))
            if self.reference is not None:
                changes -= change_at_reference(_borrow(at_reference, table, columns, chosen))
            yield changes, [rows, chosen, *([partners] if held else [])]

    def _against(self, surface: ex.Surface, base: pd.DataFrame) -> Callable[[pd.DataFrame], Array]:
        """Most of a model cancels in a difference of means; for risks the base is reused."""
        if not self.study.binary:
            return lambda rows: surface.difference(rows, base)
        risks = surface.predict(base)
        return lambda rows: surface.predict(rows) - risks


def _others(
    member: ex.Member, rows: NDArray[np.intp], rng: np.random.Generator
) -> NDArray[np.intp]:
    """For each row another, drawn from the population."""
    first, second = (member.draw_rows(len(rows), rng) for _ in range(2))
    return np.where(first == rows, second, first)


def _pick(donors: NDArray[np.intp], weights: Array, rng: np.random.Generator) -> NDArray[np.intp]:
    """One of each row's donors, by their weights in the population."""
    best = (np.log(weights[donors]) + rng.gumbel(size=donors.shape)).argmax(axis=1)
    return donors[np.arange(len(donors)), best]


def spread_rows(weights: Array, count: int, rng: np.random.Generator) -> NDArray[np.intp]:
    """So many rows of the population, each as nearly as often as its weight says."""
    order = rng.permutation(len(weights))
    ends = weights[order].cumsum()
    return rng.permutation(order[ends.searchsorted((np.arange(count) + 0.5) * ends[-1] / count)])


def _borrow(
    rows: pd.DataFrame, table: pd.DataFrame, columns: Sequence[str], lenders: NDArray[np.intp]
) -> pd.DataFrame:
    borrowed = rows.copy()
    for name in columns:
        borrowed[name] = table[name].array.take(lenders)
    return borrowed


def blocked_variances(
    member: ex.Member,
    question: Question,
    groups: Sequence[tuple[Sequence[str], Donors]],
    context: ex.Context,
) -> tuple[Array, Array]:
    """The total variance and then each group's, by draw; resampled and fixed."""
    count, draws = len(member.study), member.draws * context.members
    pairs = np.clip(PREDICTIONS // draws, FEWEST_PAIRS, MOST_PAIRS)
    block = min(-(-pairs // count), LARGEST_BLOCK)
    rows = spread_rows(member.fixed_weights, min(count, pairs) * block, context.rng("rows"))

    def sums(rows: NDArray[np.intp], context: ex.Context) -> Array:
        totals, asked = [], [(question.varied, None), *groups]
        for change, parts in question.changes(member, rows, asked, context.rng()):
            halves = change**2 / 2
            weights = sum(member.weights.of(rows=p) / member.fixed_weights[p] for p in parts)
            totals.append(
                [np.sum(values, axis=1) for values in (halves, halves * weights, weights)]
            )
        return np.swapaxes(totals, 0, 1)

    chunks = np.array_split(rows, max(len(rows) * member.draws // CHUNK, 2))
    plain, weighted, weight = np.sum(list(context.map(sums, chunks, "Importance")), axis=0)
    # A change should weigh the product of its rows' weights. Their sum agrees to first order, in
    # the log, and adds far less noise where each row is in only a few pairs.
    tilt = np.divide(weighted, plain, out=weight / len(rows), where=plain > 0) - weight / len(rows)
    return plain / len(rows) * np.exp(tilt), plain / len(rows)


def varies_clearly(fit: ex.Fit, question: Question, context: ex.Context) -> bool:
    """Whether "no variation at all" lies outside the posterior's ball around its mean.

    A variance's own interval cannot tell: it is positive in every draw.
    """
    rows = spread_rows(fit.study.weights, TEST_PAIRS, context.rng("rows"))
    everything = [(question.varied, None)]
    changes = np.vstack(
        [next(question.changes(m, rows, everything, context.rng()))[0] for m in fit.members]
    )
    mean = np.nanmean(changes, axis=0)
    spread = np.nanquantile(((changes - mean) ** 2).sum(axis=1), fit.level)
    return bool(mean @ mean > max(spread, ROUNDING * fit.study.outcomes.var()))
