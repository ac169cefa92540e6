"""The base of every tree model."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import attrs

import exposura as ex

from .terms import Term

if TYPE_CHECKING:
    from .surface import ForestSurface

BYTES_PER_TREE, BYTES_PER_KEPT_TREE = 10_000.0, 100.0


@attrs.frozen(kw_only=True)
class ForestModel(ex.OutcomeModel):
    """A sum of terms, with Gaussian noise or, for a binary outcome, a probit link.

    A subclass only lists its terms. In a survey the log weight is among the study's covariates,
    and each cluster has a random intercept and slopes, which predictions average over.

    Args:
        chains: How many Markov chains to run. By default 4, or 2 for each of several imputations.
        warmup: Sweeps to discard. By default, a share that grows with the run.
        draws: Keep exactly so many per chain. By default, sample until the estimates converge.
        thin: Sweeps per kept draw. Without `draws` this is where it starts; it doubles as needed.
        max_sweeps: Where a chain gives up on converging. The default falls as rows and trees rise.
        sparse: Learn which columns matter, through a Dirichlet prior on choosing them.
        concentration: Of that prior, for each column. Less is sparser. 0 learns it, as the papers
            do, which can shut out a weak exposure and so report a confident null.
    """

    designs = ex.DESIGNS
    adjusts_for_weights = True

    chains: int | None = ex.settings.count(None)
    warmup: int | None = ex.settings.count(None, least=0)
    draws: int | None = ex.settings.count(None, least=2)
    thin: int | None = ex.settings.count(None)
    max_sweeps: int | None = ex.settings.count(None, least=10)
    sparse: bool = ex.settings.flag(True)
    concentration: float = ex.settings.number(1.0, or_equal=True)

    def term(self, columns: Sequence[str], trees: int, **settings: Any) -> Term:
        """A term with this model's sparsity prior."""
        concentration = self.concentration or None
        return Term(columns, trees, sparse=self.sparse, concentration=concentration, **settings)

    @abstractmethod
    def terms(self, study: ex.Study) -> Sequence[Term]: ...

    def check(self, study: ex.Study) -> None:
        for term in self.terms(study):
            used = [*term.columns, *([term.wave.column] if term.wave else [])]
            ex.require_known(used, study.predictors, "exposure or covariate")

    def chain_count(self, context: ex.Context) -> int:
        return self.chains or (4 if context.members == 1 else 2)

    def memory(self, study: ex.Study, context: ex.Context) -> float:
        """The chains' trees, the draws kept, and a running chain's byte for each row and tree."""
        trees = sum(term.trees for term in self.terms(study))
        chains = context.members * self.chain_count(context)
        draws = chains * self.draws if self.draws else 2000
        running = min(chains, context.workers) * len(study) * (trees + 600.0)
        return trees * (chains * BYTES_PER_TREE + draws * BYTES_PER_KEPT_TREE) + running

    def fit(self, study: ex.Study, context: ex.Context) -> "ForestSurface":
        from .surface import ForestSurface

        return ForestSurface.sample(self, study, context)
