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

    trees: int = ex.settings.count(100, least=2)
    sparse: bool = ex.settings.flag(True)
    smooth: str | None = ex.settings.text()

    def terms(self, study: ex.Study) -> list[Term]:
        continuous = [name for name in study.predictors if study.columns[name].kind == "continuous"]
        smooth = self.smooth or (*continuous, *study.exposures)[0]
        others = [name for name in study.predictors if name != smooth]
        half = self.trees // 2
        level = Term(others, half, soft=True, learn_scale=True, sparse=self.sparse)
        # The cosines are centred, so what does not change with `smooth` needs trees of its own.
        return [level, attrs.evolve(level, trees=self.trees - half, wave=Wave(smooth))]


@ex.hookimpl
def exposura_components() -> list[type[ex.OutcomeModel]]:
    return [TsBART]
