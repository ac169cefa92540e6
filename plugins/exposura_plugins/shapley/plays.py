"""The game that each person's exposures play on a surface."""

from collections.abc import Callable, Mapping, Sequence

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

import exposura as ex
from exposura import Array

from .games import Payoff, enumerated, sampled


@attrs.frozen(eq=False)
class Plays:
    """A coalition has its exposures at `high`, and the others at `low` or at a donor's.

    Its payoff is `gain(its mean outcome, the mean outcome at low)`. The game is played `samples`
    times, each with its own orderings and its own donor, from the population or `from_sample`.
    """

    study: ex.Study
    players: Mapping[str, Sequence[str]]
    high: ex.Intervention
    low: ex.Intervention
    gain: Callable[[Array, Array], Array]
    donors: bool
    exact: bool
    samples: int
    from_sample: bool

    def values(
        self, member: ex.Member, rows: pd.DataFrame, context: ex.Context
    ) -> tuple[Array, Array, Array]:
        """The values (with φ₀ if donors play), any Monte Carlo variances, and the `high` mean."""
        high, low = self.high.apply(rows, self.study), self.low.apply(rows, self.study)
        (floor, ceiling), rng = member.predict_each([low, high]), context.rng()
        count, total, squares = len(self.players), np.zeros(()), np.zeros(())
        for _ in range(self.samples):
            absent = self._donors(member, len(rows), rng) if self.donors else low
            payoff = self._payoff(member.surface, high, absent, floor, context)
            size = count, len(rows)
            found = (
                enumerated(payoff, *size, len(floor)) if self.exact else sampled(payoff, *size, rng)
            )
            found = found[: count + self.donors]
            total, squares = total + found, squares + found**2
        mean = total / self.samples
        spread = (squares / self.samples - mean**2).clip(0) / max(self.samples - 1, 1)
        return mean, spread if self.samples > 1 else spread[:0], ceiling

    def _donors(self, member: ex.Member, count: int, rng: np.random.Generator) -> pd.DataFrame:
        table = member.study.table
        anyone = rng.integers(len(table), size=count)
        return table.iloc[anyone if self.from_sample else member.draw_rows(count, rng)]

    def _payoff(
        self,
        surface: ex.Surface,
        present: pd.DataFrame,
        absent: pd.DataFrame,
        floor: Array,
        context: ex.Context,
    ) -> Payoff:
        both, own = pd.concat([present, absent]), np.arange(len(present))
        owners = {name: k for k, names in enumerate(self.players.values()) for name in names}
        owners |= {flag: owners[n] for n, flag in self.study.indicators.items() if n in owners}

        def payoff(playing: NDArray[np.bool_]) -> Array:
            context.advance(0)
            places = (own[:, None] + len(own) * ~playing).reshape(-1, len(self.players))
            unchanged = np.tile(own, len(playing))
            columns = {
                name: both[name].array.take(
                    places[:, owners[name]] if name in owners else unchanged
                )
                for name in self.study.predictors
            }
            return self.gain(surface.predict_versions(pd.DataFrame(columns), len(playing)), floor)

        return payoff
