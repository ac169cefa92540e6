"""The slow scorer: any learner, fitted afresh for every candidate."""

import attrs
import numpy as np

import exposura as ex
from exposura import Array

from .effects import Nuisances, regional_means
from .scoring import Children, RegionScorer, residuals_of


@attrs.define(eq=False)
class LearntScorer(RegionScorer):
    """Each effect is a TMLE on the rows that its learners saw."""

    learner: ex.NuisanceLearner = attrs.field(kw_only=True)

    def _target(self, inside: np.ndarray) -> tuple[float, Array, float]:
        """The signed effect, its influence function, and the share under the positivity bound."""
        study = self.study
        if inside.sum() < 2 or inside.all():
            return 0.0, np.zeros(len(study)), float(not inside.all())
        fitted = Nuisances.of(study, inside, self.learner, self.learner, self.context)
        chances, expected = fitted.predict(study.table)
        found = regional_means(study, inside, chances, expected)
        below = np.average(chances < self.search.positivity, weights=study.weights)
        signs = self.sign * np.array([1, -1])
        return found.estimates @ signs, found.influence @ signs, below

    def effect(self, inside: np.ndarray) -> tuple[float, float]:
        effect, influence, _ = self._target(inside)
        return effect, float(np.linalg.norm(influence))

    def spread(self, inside: np.ndarray) -> float:
        study = self.study
        return float(residuals_of(study, np.empty((len(study), 0)), study.weights)[inside].std())

    def children(self, parent: ex.Region) -> Children:
        within = parent.contains(self.study.table)
        insides = [within & cut.contains(self.study.table) for cut in self.candidates.cuts]
        effect, influence, _ = self._target(within)
        effects, influences, below = map(np.array, zip(*map(self._target, insides), strict=True))
        differences = influences - influence
        errors = np.linalg.norm(differences, axis=1) + 1e-300

        def null(among: np.ndarray) -> Array:
            clusters, rng = self.study.clusters, self.context.rng(str(parent))
            units = np.arange(len(within)) if clusters is None else clusters
            normals = rng.normal(size=(units.max() + 1, self.null_draws()))[units]
            return ((differences / errors[:, None])[among] @ normals).max(axis=0)

        own, rows = np.linalg.norm(influences, axis=1), np.sum(insides, axis=1)
        return Children(effects, own, (effects - effect) / errors, below, rows, null)
