"""The `causal_forest` model."""

from collections.abc import Collection
from typing import TYPE_CHECKING

import attrs
import pandas as pd

import exposura as ex
from exposura import Array
from exposura_plugins.arms import Propensity
from exposura_plugins.forest import ForestModel, Term

if TYPE_CHECKING:
    from .surface import CausalSurface

BANDWIDTH = 0.7
SCORE = "(chance) "  # starts the name of a column of propensity scores
# A step's constant part has a term of its own, so that it is not shrunk together with the rest.
CONSTANT_SCALE = 0.1


@ex.savable
@attrs.frozen
class Step:
    """1 at a level or above and else 0, less `centre`."""

    column: ex.Column
    level: int
    centre: float = 0.0

    def __call__(self, rows: pd.DataFrame) -> Array:
        return (self.column.codes(rows[self.column.name]) >= self.level) - self.centre


@attrs.frozen(kw_only=True)
class CausalForest(ForestModel):
    """A baseline forest that sees the propensity scores, and one for each step between levels.

    Args:
        modifiers: The covariates that steps may vary with. By default, all. They may also vary
            with the other exposures.
        focus: Give steps to this exposure alone, and treat the others as covariates.
        propensity: The learner of the scores. By default, the analysis' own.
        baseline_trees, step_trees: The sizes of the forests. A step has 20 by default, or 10 if
            several exposures have steps.
        step_scale: The prior median of a step forest's SD, in SDs of the outcome or on the probit
            scale. Each step learns its own.
        step_power: A node of a step's tree at depth d splits with chance 0.95 (1 + d)^-power.
        soft: Smooth splits, or else hard ones.
    """

    name = "causal_forest"
    exposure_kinds = ("ordered", "binary")
    needs = ("propensity",)

    modifiers: tuple[str, ...] | None = ex.settings.names()
    focus: str | None = ex.settings.text()
    propensity: ex.NuisanceLearner | None = ex.component_field("learner")
    baseline_trees: int = ex.settings.count(60)
    step_trees: int | None = ex.settings.count(None)
    step_scale: float = ex.settings.number(1.0)
    step_power: float = ex.settings.number(1.0, or_equal=True)
    soft: bool = ex.settings.flag(True)
    sparse: bool = ex.settings.flag(False)

    def effect_modifiers(self, study: ex.Study) -> Collection[str]:
        return study.modifiers(self.modifiers)

    def check(self, study: ex.Study) -> None:
        ex.require_known(self.modifiers or (), study.covariates, "covariate among `modifiers`:")
        ex.require_known(self._stepped(study), study.exposures, "exposure in `focus`:")

    def _stepped(self, study: ex.Study) -> tuple[str, ...]:
        return (self.focus,) if self.focus else study.exposures

    def terms(self, study: ex.Study) -> list[Term]:
        """The baseline has every column but the stepped exposures, any scores included."""
        scores = [name for name in study.table.columns if name.startswith(SCORE)]
        others = [
            n for n in dict.fromkeys([*study.predictors, *scores]) if n not in self._stepped(study)
        ]
        baseline = self.term(
            others, self.baseline_trees, soft=self.soft, scale=1.0, learn_scale=True
        )
        terms = [baseline := attrs.evolve(baseline, bandwidth=BANDWIDTH)]
        trees = self.step_trees or (20 if len(self._stepped(study)) == 1 else 10)
        for name in self._stepped(study):
            varying = [*self.effect_modifiers(study), *(n for n in study.exposures if n != name)]
            sizes = {"trees": trees, "scale": self.step_scale, "power": self.step_power}
            for level in range(1, len(study.columns[name].levels)):
                step = Step(study.columns[name], level)
                centred = attrs.evolve(step, centre=step(study.table).mean())  # it mixes better
                terms.append(
                    Term((), 1, multiplier=centred, scale=CONSTANT_SCALE, learn_scale=True)
                )
                if varying:
                    terms.append(attrs.evolve(baseline, columns=varying, multiplier=step, **sizes))  # type: ignore[arg-type]
        return terms

    def fit(self, study: ex.Study, context: ex.Context) -> "CausalSurface":
        from .surface import CausalSurface, with_scores

        learner = self.propensity or ex.default("propensity")
        given = None if self.focus else study.covariates

        def learn(name: str, context: ex.Context) -> ex.Predictor:
            return Propensity.of(study, name, learner, None, context, given).fitted

        names = self._stepped(study)
        scores = dict(zip(names, context.map(learn, names, "Propensity scores"), strict=True))
        widened = study.with_table(with_scores(study.table, scores))
        return CausalSurface.sample(self, widened, context.child("forest"), scores)
