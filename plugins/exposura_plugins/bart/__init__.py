"""One forest on all exposures and covariates, of hard or of soft trees."""

import attrs

import exposura as ex
from exposura_plugins.forest import SingleForest, Term

__all__ = ["BART", "SoftBART"]


@attrs.frozen(kw_only=True)
class BART(SingleForest):
    """Bayesian additive regression trees (Chipman, George and McCulloch, 2010)."""

    name = "bart"

    def terms(self, study: ex.Study) -> list[Term]:
        return [Term(study.predictors, self.trees, sparse=self.sparse)]


@attrs.frozen(kw_only=True)
class SoftBART(SingleForest):
    """BART with smooth splits and a sparsity prior (Linero and Yang, 2018)."""

    name = "softbart"

    trees: int = ex.settings.count(100)
    sparse: bool = ex.settings.flag(True)

    def terms(self, study: ex.Study) -> list[Term]:
        return [Term(study.predictors, self.trees, soft=True, learn_scale=True, sparse=self.sparse)]


@ex.hookimpl
def exposura_components() -> list[type[ex.OutcomeModel]]:
    return [BART, SoftBART]
