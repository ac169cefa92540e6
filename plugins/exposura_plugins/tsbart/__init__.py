"""BART with targeted smoothing."""

import attrs

import exposura as ex
from exposura_plugins.forest import SingleForest, Term, Wave

__all__ = ["TsBART"]


@attrs.frozen(kw_only=True)
class TsBART(SingleForest):
    """Soft trees whose leaves are smooth functions of one column (Li, Linero and Murray, 2022).

    Args:
        smooth: That column. By default, the first continuous exposure.
    """

    name = "tsbart"

    trees: int = ex.settings.count(100)
    sparse: bool = ex.settings.flag(True)
    smooth: str | None = ex.settings.text()

    def terms(self, study: ex.Study) -> list[Term]:
        continuous = [name for name in study.predictors if study.columns[name].kind == "continuous"]
        smooth = self.smooth or (*continuous, *study.exposures)[0]
        others = [name for name in study.predictors if name != smooth]
        shared = {"soft": True, "learn_scale": True, "sparse": self.sparse}
        # The second term spares the cosines from having to imitate a constant.
        return [
            Term(others, self.trees - self.trees // 2, wave=Wave(smooth), **shared),
            *([Term(others, self.trees // 2, **shared)] if self.trees > 1 else []),
        ]


@ex.hookimpl
def exposura_components() -> list[type[ex.OutcomeModel]]:
    return [TsBART]
