"""Tensor products of natural cubic splines, with a curvature penalty for each direction."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

import exposura as ex
from exposura import Array

FULL_KNOTS = {1: 10, 2: 5, 3: 4}  # by the number of scores; more get additive and pairwise terms
ADDITIVE_KNOTS, PAIRWISE_KNOTS = 6, 3


@ex.savable
@attrs.frozen(eq=False)
class Margin:
    """A spline in one column, given by its values at the knots. Beyond them it is level."""

    column: int
    low: float
    span: float
    knots: Array

    @classmethod
    def of(cls, points: Array, column: int, count: int) -> "Margin":
        values = np.unique(points[:, column].round(6))
        values = values if len(values) > 1 else np.array([values[0], values[0] + 1])
        knots = np.quantile(values, np.linspace(0, 1, min(count, len(values))))
        low, span = knots[0], np.ptp(knots)
        return cls(column, low, span, (knots - low) / span)

    @functools.cached_property
    def curves(self) -> Any:
        from scipy.interpolate import CubicSpline

        return CubicSpline(self.knots, np.eye(len(self.knots)), bc_type="natural")

    def matrix(self, points: Array) -> Array:
        return self.curves(((points[:, self.column] - self.low) / self.span).clip(0, 1))

    def penalty(self) -> Array:
        """∫ f''², exactly, as f'' is linear between the knots."""
        bends, steps = self.curves(self.curves.x, 2), np.diff(self.curves.x)[:, None]
        parts = np.vstack([bends[1:], bends[:-1], bends[1:] + bends[:-1]]) * np.sqrt(
            np.tile(steps, (3, 1)) / 6
        )
        return parts.T @ parts


@ex.savable
@attrs.frozen(eq=False)
class Basis:
    terms: Sequence[Sequence[Margin]]

    @classmethod
    def of(cls, points: Array, small: bool = False) -> "Basis":
        """A `small` one, to be repeated for each arm, has no pairwise terms."""
        columns = range(points.shape[1])
        if len(columns) in FULL_KNOTS:
            return cls([[Margin.of(points, k, FULL_KNOTS[len(columns)]) for k in columns]])
        coarse = [Margin.of(points, k, PAIRWISE_KNOTS) for k in columns]
        additive = [[Margin.of(points, k, ADDITIVE_KNOTS)] for k in columns]
        return cls([*additive, *itertools.combinations([] if small else coarse, 2)])

    def matrix(self, points: Array) -> Array:
        def cross(first: Array, second: Array) -> Array:
            return (first[:, :, None] * second[:, None]).reshape(len(points), -1)

        return np.hstack(
            [functools.reduce(cross, [m.matrix(points) for m in t]) for t in self.terms]
        )

    def penalties(self) -> list[Array]:
        """One for each direction of a full tensor; or else for additive terms and for pairs."""
        from scipy.linalg import block_diag

        each: list[list[Any]] = []
        for term in self.terms:
            own = [margin.penalty() for margin in term]
            own = [penalty / (np.linalg.norm(penalty, 2) + 1e-9) for penalty in own]
            factors = (
                [p if k == j else np.eye(len(p)) for k, p in enumerate(own)]
                for j in range(len(own))
            )
            each.append([functools.reduce(np.kron, parts) for parts in factors])
        if len(each) == 1:
            return each[0]
        return [
            block_diag(*(np.sum(own, axis=0) * (len(own) == size) for own in each))
            for size in sorted(set(map(len, each)))
        ]
