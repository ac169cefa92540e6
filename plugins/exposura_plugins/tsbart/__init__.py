"""BART with targeted smoothing."""

import attrs

import exposura as ex
from exposura_plugins.forest import ForestModel, Term, Wave

__all__ = ["TsBART"]


@attrs.frozen(kw_only=True)
class TsBART(ForestModel):
    """Soft trees whose leaves are smooth functions of one column (Li, Linero and Murray, 2022).

    Args:
        smooth: That column. By default, the first continuous exposure or else covariate.
    """

    name = "tsbart"

    trees: int = ex.settings.count(100, least=2)
    smooth: str | None = ex.settings.text()

    def terms(self, study: ex.Study) -> list[Term]:
        continuous = [name for name in study.predictors if study.columns[name].kind == "continuous"]
        smooth = self.smooth or (*continuous, *study.exposures)[0]
        others = [name for name in study.predictors if name != smooth]
        half = self.trees // 2
        level = self.term(others, half, soft=True, learn_scale=True)
        # The cosines are centred, so what does not change with `smooth` needs trees of its own.
        return [level, attrs.evolve(level, trees=self.trees - half, wave=Wave(smooth))]


@ex.hookimpl
def exposura_components() -> list[type[ex.OutcomeModel]]:
    return [TsBART]
