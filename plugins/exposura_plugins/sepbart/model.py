"""The `sepbart` model."""

from collections.abc import Collection
from typing import TYPE_CHECKING

import attrs

import exposura as ex
from exposura_plugins.forest import ForestModel, Term, Wave

if TYPE_CHECKING:
    from .surface import SepBARTSurface


@attrs.frozen(kw_only=True)
class SepBART(ForestModel):
    """f(covariates) + g(exposures) + Σ h_j(modifier j, exposures), each a forest of soft trees.

    Args:
        modifiers: The covariates that the effect may vary with. By default, all.
        covariate_trees: The size of f.
        exposure_trees: The size of g. By default 250, rising to 600 by 4,800 rows: a tree that
            explains too much of the data cannot change its shape, and the chains then disagree.
        modifier_trees: The size of each h_j.
        exposure_scale, modifier_scale: The largest prior SD of g and of each h_j, in SDs of the
            outcome or on the probit scale.
        least_bandwidth: How smooth g and h_j must be, in normal scores; 0 allows steps.
        length_scale: The typical distance over which h_j changes, in normal scores of the modifier.
    """

    name = "sepbart"

    modifiers: tuple[str, ...] | None = ex.settings.names()
    covariate_trees: int = ex.settings.count(50)
    exposure_trees: int | None = ex.settings.count(None)
    modifier_trees: int = ex.settings.count(40)
    exposure_scale: float = ex.settings.number(1.0)
    modifier_scale: float = ex.settings.number(0.5)
    least_bandwidth: float = ex.settings.number(0.16, or_equal=True)
    length_scale: float = ex.settings.number(1.0)

    def effect_modifiers(self, study: ex.Study) -> Collection[str]:
        return study.modifiers(self.modifiers)

    def check(self, study: ex.Study) -> None:
        ex.require_known(self.modifiers or (), study.covariates, "covariate among `modifiers`:")

    def terms(self, study: ex.Study) -> list[Term]:
        f = self.term(
            study.covariates, self.covariate_trees, soft=True, scale=1.0, learn_scale=True
        )
        g = attrs.evolve(
            f,
            columns=study.exposures,
            trees=self.exposure_trees or min(max(len(study) // 8, 250), 600),
            largest_scale=self.exposure_scale,
            least_bandwidth=self.least_bandwidth,
        )
        h = attrs.evolve(
            g, trees=self.modifier_trees, scale=0.15, largest_scale=self.modifier_scale
        )
        waves = [Wave(name, self.length_scale) for name in self.effect_modifiers(study)]
        return [f, g, *(attrs.evolve(h, wave=wave) for wave in waves)]

    def fit(self, study: ex.Study, context: ex.Context) -> "SepBARTSurface":
        from .surface import SepBARTSurface

        modifiers = tuple(self.effect_modifiers(study))
        return SepBARTSurface.sample(self, study, context, study, modifiers)
