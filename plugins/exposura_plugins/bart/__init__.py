"""One forest on all exposures and covariates, of hard or of soft trees."""

import attrs

import exposura as ex
from exposura_plugins.forest import ForestModel, Term

__all__ = ["BART", "SoftBART"]

# With cuts at quantiles, this gives intervals as wide as other programs' 1.5 does with even cuts.
# A learnt scale would shrink the effect of a small arm on a rare outcome.
PROBIT_SCALE = 1.0


@attrs.frozen(kw_only=True)
class BART(ForestModel):
    """Bayesian additive regression trees (Chipman, George and McCulloch, 2010)."""

    name = "bart"

    trees: int = ex.settings.count(200)
    sparse: bool = ex.settings.flag(False)

    def terms(self, study: ex.Study) -> list[Term]:
        return [
            self.term(study.predictors, self.trees, scale=PROBIT_SCALE if study.binary else 1.5)
        ]


@attrs.frozen(kw_only=True)
class SoftBART(ForestModel):
    """BART with smooth splits and a sparsity prior (Linero and Yang, 2018)."""

    name = "softbart"

    trees: int = ex.settings.count(100)

    def terms(self, study: ex.Study) -> list[Term]:
        return [self.term(study.predictors, self.trees, soft=True, learn_scale=True)]


@ex.hookimpl
def exposura_components() -> list[type[ex.OutcomeModel]]:
    return [BART, SoftBART]
