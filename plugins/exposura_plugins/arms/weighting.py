"""What the estimators that weight share: pooling their arms' means, and their diagnostics."""

from abc import abstractmethod
from functools import partial
from typing import NamedTuple

import attrs
import numpy as np
import pandas as pd
from numpy.typing import NDArray

import exposura as ex
from exposura import Array
from exposura_plugins.learners import BalanceBoosting

from .balance import balance_table, imbalance_note
from .base import ArmEffects
from .levels import LevelEffects
from .overlap import lacking_overlap, overlap_table
from .propensity import Propensity


class Weighed(NamedTuple):
    """One member's estimate of the arms' means."""

    propensity: Propensity
    weights: Array  # which make each row's arm stand for the population, sampling weights aside
    limited: NDArray[np.bool_]
    means: Array
    influence: Array

    @property
    def by_arm(self) -> Array:
        """Rows x arms of weights, sampling weights included."""
        return self.propensity.inside * (self.propensity.study.weights * self.weights)[:, None]

    def linearised(self) -> ex.Linearised:
        sizes = self.by_arm.sum(axis=0) ** 2 / (self.weights @ self.by_arm)
        return ex.Linearised(self.means, self.influence, sizes)

    def sizes(self) -> pd.DataFrame:
        inside, weights = self.propensity.inside, self.by_arm
        columns = {
            "rows": inside.sum(axis=0),
            "effective_size": weights.sum(axis=0) ** 2 / (weights**2).sum(axis=0),
            "trimmed": inside[self.limited].sum(axis=0),
            "largest_share": weights.max(axis=0) / weights.sum(axis=0),
        }
        return pd.DataFrame(columns)


@attrs.frozen(kw_only=True)
class Weighting(ArmEffects):
    designs = ex.DESIGNS

    @abstractmethod
    def weigh(self, fit: ex.Fit, name: str, number: int, context: ex.Context) -> Weighed: ...

    def propensity(self, fit: ex.Fit, number: int, name: str, folds: int | None) -> Propensity:
        """A member's scores, which all estimands with as many folds share."""
        study, learner = fit.members[number].study, fit.learner("propensity")
        if isinstance(learner, BalanceBoosting) and learner.target is None:
            learner = attrs.evolve(learner, target=self.target)
        count = folds or learner.usual_folds

        def learn(context: ex.Context) -> Propensity:
            labels = study.table[name], study.outcomes * study.binary
            own = ex.make_folds(count, context.rng("folds"), *labels, clusters=study.clusters)
            alone = attrs.evolve(context, n_jobs=1) if len(fit.members) > 1 else context
            return Propensity.of(study, name, learner, own, alone)

        return fit.once(
            ("propensity", name, number), learn, (count, repr(getattr(learner, "target", None)))
        )

    def estimate(self, fit: ex.Fit, context: ex.Context) -> ex.Findings:
        estimates, tables = [], []
        for name in self.names(fit.study):
            own, members = context.child(name), range(len(fit.members))
            each = list(own.map(partial(self.weigh, fit, name), members, "Learning"))
            means = ex.pool_linearised([one.linearised() for one in each], fit.study, own)
            tables.append(self._diagnose(each, name))
            sizes, aim = tables[-1]["arms"], self.aim(fit.study, name)
            notes = (
                imbalance_note(
                    tables[-1]["balance"], dict(sizes[["arm", "effective_size"]].values)
                ),
                _trimming_note(sizes),
            )
            lacking = lacking_overlap(each[0].propensity, aim)
            estimates += self.estimates(fit, name, means, lacking, notes, sizes[["effective_size"]])
        target = LevelEffects(target=self.target, reference=self.reference)
        return attrs.evolve(self.findings(fit.study, estimates, tables), final=True, target=target)

    def _diagnose(self, each: list[Weighed], name: str) -> dict[str, pd.DataFrame]:
        """Sizes and balance are averaged over the members. Rows are those of the first."""
        first, study = each[0], each[0].propensity.study
        aim, pairs = self.aim(study, name), self.pairs(study, name)
        balances = [balance_table(one.propensity, one.weights, aim, pairs) for one in each]
        numbers = ["before", "after", "denominator"]
        with np.errstate(invalid="ignore"):
            balances[0][numbers] = np.mean(
                [table[numbers].to_numpy(float) for table in balances], 0
            )
        sizes = pd.concat([one.sizes() for one in each]).groupby(level=0).mean()
        sizes.insert(0, "arm", list(map(ex.show, study.columns[name].levels)))
        sizes.insert(0, "variable", name)
        overlap = overlap_table(first.propensity)
        weights = overlap[["variable", "row", "arm"]][: len(study)]
        weights = weights.assign(weight=first.weights, trimmed=first.limited)
        return {"arms": sizes, "balance": balances[0], "overlap": overlap, "weights": weights}


def _trimming_note(sizes: pd.DataFrame) -> str:
    some = sizes[sizes["trimmed"] > 0]
    counts = [f"{arm.trimmed:,.0f} of {arm.rows:,.0f} in {arm.arm}" for arm in some.itertuples()]
    most = " That undoes most of an arm's adjustment." * bool(
        (some["trimmed"] > some["rows"] / 2).any()
    )
    return f"Weights trimmed: {', '.join(counts)}.{most}" if counts else ""
