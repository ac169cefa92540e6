"""The `bkmr` model."""

import itertools
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

import attrs
import numpy as np

import exposura as ex
from exposura_plugins.regression import Basis, Design

from .inclusion import inclusion

if TYPE_CHECKING:
    from .chain import Problem
    from .space import Space
    from .surface import KernelSurface

DRAWS, FEWEST_DRAWS = 1000, 50  # over all chains, and for each


@attrs.frozen(kw_only=True)
class BKMR(ex.OutcomeModel):
    """Bayesian kernel machine regression: linear covariates plus a Gaussian process in exposures.

    The kernel sees each exposure's normal score, so none needs a log or scaling.

    Args:
        groups: Named sets of exposures that stand in for each other. At most one of a set enters.
        selection: Give each exposure or group a spike-and-slab prior.
        modifiers: Covariates that enter the kernel too, so that effects may vary with them.
        knots: The most points that the kernel is evaluated at. Time rises with their square.
        chains: By default 4, or 2 for each of several imputations.
        warmup: Iterations to discard. By default 40 for each exposure or group, and at least 200.
        draws: Keep exactly so many per chain. By default, sample until the estimates converge.
        thin: Iterations per kept draw. By default, a third of the exposures and at least 2.
    """

    name = "bkmr"
    designs = ex.DESIGNS
    adjusts_for_weights = True

    groups: Mapping[str, tuple[str, ...]] = ex.settings.groups()
    selection: bool = ex.settings.flag(True)
    modifiers: tuple[str, ...] = ex.settings.names(())
    knots: int = ex.settings.count(200, least=10)
    chains: int | None = ex.settings.count(None)
    warmup: int | None = ex.settings.count(None, least=0)
    draws: int | None = ex.settings.count(None, least=2)
    thin: int | None = ex.settings.count(None)

    def effect_modifiers(self, study: ex.Study) -> Collection[str]:
        return study.modifiers(self.modifiers)

    def check(self, study: ex.Study) -> None:
        ex.require_known(self.modifiers, study.covariates, "covariate among `modifiers`:")
        ex.settings.check_groups(self.groups, study.exposures)
        grouped = list(itertools.chain(*self.groups.values()))
        if twice := {name for name in grouped if grouped.count(name) > 1}:
            raise ex.InputError(f"{ex.listing(sorted(twice))} is in more than one of `groups`.")
        levels = sum(len(study.columns[n].levels) for n in (*study.exposures, *self.modifiers))
        if levels > self.knots:
            raise ex.InputError(f"The kernel's columns have {levels} levels; give as many `knots`.")
        if self.groups and not self.selection:
            raise ex.InputError("`groups` are for `selection`, which is switched off.")
        if (width := _design(study).width(study)) >= len(study):
            raise ex.InputError(f"`bkmr` would have {width} slopes for only {len(study)} rows.")

    def _lengths(self, context: ex.Context) -> tuple[int, int]:
        """How many chains, and an even number of draws from each."""
        chains = self.chains or (4 if context.members == 1 else 2)
        return chains, self.draws or max(DRAWS // (2 * chains * context.members) * 2, FEWEST_DRAWS)

    def memory(self, study: ex.Study, context: ex.Context) -> float:
        (chains, draws), width = self._lengths(context), self.knots + _design(study).width(study)
        held = 2 * len(study) * study.binary + 3 * study.cluster_count * (
            study.clusters is not None
        )
        running = min(chains * context.members, context.workers) * (held + 12 * width)
        return 8.0 * width * (running + 3 * chains * draws * context.members)

    def problem(self, study: ex.Study, context: ex.Context) -> tuple["Space", "Problem"]:
        from scipy import sparse

        from .chain import Problem
        from .lowrank import Data
        from .space import Space, find_knots

        names, outcomes = [*study.exposures, *self.effect_modifiers(study)], study.outcomes
        space, members = Space.of(study.table[names]), sparse.csc_array((0, len(study)))
        knots = find_knots(study, space, self.knots, context.rng("knots"))
        if study.clusters is not None and study.cluster_count < len(study):
            own = np.unique(study.clusters, return_inverse=True)[1]
            members = sparse.csc_array((np.ones(len(own)), own, np.arange(len(own) + 1)))
        linear = _design(study).matrix(study.table)
        data = Data(
            space.place(study.table), knots, linear, members, members.sum(axis=1), study.binary
        )
        grouped = set(itertools.chain(*self.groups.values()))
        groups = [*self.groups.values(), *([name] for name in names if name not in grouped)]
        target = outcomes if study.binary else (outcomes - outcomes.mean()) / outcomes.std()
        numbered = [list(map(names.index, group)) for group in groups]
        return space, Problem(data, target, space.owners, numbered, self.selection)

    def fit(self, study: ex.Study, context: ex.Context) -> "KernelSurface":
        from .chain import Chain
        from .surface import KernelSurface, joined, sample

        (space, problem), (count, draws) = self.problem(study, context), self._lengths(context)
        warmup = max(40 * len(problem.groups), 200) if self.warmup is None else self.warmup
        thin = self.thin or max(len(space.rulers) // 3, 2)
        chains = [Chain.start(problem, context.rng(f"chain {k}")) for k in range(count)]
        chains, kept = sample(problem, chains, warmup, draws, thin, context)
        centre, spread = (
            (0.0, None) if study.binary else (study.outcomes.mean(), study.outcomes.std())
        )
        how = count, warmup, (thin, thin), None if self.draws else (problem, chains)
        return KernelSurface(
            space, problem.data.knots, _design(study), centre, spread, joined(kept), *how
        )

    def findings(self, fit: ex.Fit) -> ex.Findings:
        return inclusion(fit, self.groups) if self.selection else ex.Findings()


def _design(study: ex.Study) -> Design:
    return Design(tuple(Basis.of(study, name) for name in study.covariates), ())
