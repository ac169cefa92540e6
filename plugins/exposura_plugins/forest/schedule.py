"""How long a chain runs, and which of its sweeps are kept."""

from collections.abc import Sequence

import attrs

import exposura as ex

from .model import ForestModel
from .terms import Term

FIRST_DRAWS = 1000  # over all chains; a longer run keeps up to twice as many
FEWEST_DRAWS = 10
WARMUP_SHARE = 0.2
TREE_ROW_VISITS = 2e11  # the default cap on each of four chains: about ten minutes of soft trees
FEWEST_SWEEPS, MOST_SWEEPS = 2_000, 100_000


@ex.savable
@attrs.frozen
class Schedule:
    """`warmup` sweeps are discarded, and then every `thin`-th is kept until there are `draws`."""

    warmup: int
    thin: int
    draws: int
    cap: int
    most_draws: int
    fixed_warmup: bool

    @classmethod
    def first(
        cls, model: ForestModel, terms: Sequence[Term], rows: int, chains: int = 4
    ) -> "Schedule":
        """`chains` counts those of all members."""
        plain = not any(term.soft or term.wave for term in terms)
        warmup, thin = (1000, 8) if plain else (300, 2)  # hard sweeps cost less and move less
        warmup = warmup if model.warmup is None else model.warmup
        if model.draws:
            return cls(warmup, model.thin or 1, model.draws, 0, model.draws, True)
        affordable = TREE_ROW_VISITS / (
            rows * sum(term.trees for term in terms) * max(chains / 4, 1)
        )
        cap = int(min(max(affordable, FEWEST_SWEEPS), MOST_SWEEPS))
        usual = max(FIRST_DRAWS // chains, 50)
        cap = model.max_sweeps or max(cap, warmup + usual * (model.thin or 1))
        warmup = min(warmup, cap // 3) if model.warmup is None else warmup
        thin = model.thin or max(min(thin, (cap - warmup) // usual), 1)
        if (draws := min(usual, (cap - warmup) // thin)) < FEWEST_DRAWS:
            raise ex.InputError(
                f"`max_sweeps` of {cap:,} leaves almost no draws after the warm-up."
            )
        return cls(warmup, thin, draws, cap, 2 * usual, model.warmup is not None)

    @property
    def sweeps(self) -> int:
        return self.warmup + self.thin * self.draws

    def longer(self, growth: float) -> "Schedule | None":
        """A longer run, whose kept sweeps so far are among this one's; None at the cap."""
        sweeps = min(int(self.sweeps * min(growth, 1 / WARMUP_SHARE - 1)), self.cap)
        thin = self.thin
        warmup = self.warmup if self.fixed_warmup else max(self.warmup, int(WARMUP_SHARE * sweeps))
        while (sweeps - warmup) // thin > self.most_draws:
            thin *= 2
        old, new = (self.sweeps - warmup) // thin, (sweeps - self.sweeps) // thin
        if new < 1:
            return None
        return attrs.evolve(self, warmup=self.sweeps - old * thin, thin=thin, draws=old + new)

    def describe(self, chains: int) -> str:
        cap = f" (the cap is {self.cap:,})" if self.cap else ""
        return (
            f"{chains} chain{'s' * (chains > 1)} of {self.sweeps:,} sweeps{cap}; "
            f"{self.draws:,} draws kept from each after {self.warmup:,} sweeps of warm-up."
        )
