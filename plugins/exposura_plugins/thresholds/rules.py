"""Finding a rule in some of the rows, and what the folds' rules agree on."""

from collections import Counter
from collections.abc import Sequence

import attrs
import numpy as np
import pandas as pd

import exposura as ex

from .candidates import Candidates
from .learnt import LearntScorer
from .scoring import RegionScorer
from .strata import StratifiedScorer

DEPTH_FOLDS = 4
ATTEMPTS = 4  # of a search whose region turns out to fail positivity


@attrs.frozen(eq=False)
class Finder:
    candidates: Candidates
    search: ex.SearchStrategy
    sign: int
    caution: float
    settle: bool
    choose_depth: bool
    learner: ex.NuisanceLearner | None

    def scorer(self, study: ex.Study, context: ex.Context) -> RegionScorer:
        given = study, self.candidates, self.search, self.sign, self.caution, context.child("score")
        return (
            LearntScorer(*given, learner=self.learner) if self.learner else StratifiedScorer(*given)
        )

    def find(self, study: ex.Study, context: ex.Context) -> ex.Region | None:
        scorer = self.scorer(study, context)
        depth = self._best_depth(scorer, context) if self.choose_depth else self.search.max_depth
        return self._search(scorer, depth, context)

    def _search(self, scorer: RegionScorer, depth: int, context: ex.Context) -> ex.Region | None:
        search = attrs.evolve(self.search, max_depth=depth)
        for _ in range(ATTEMPTS):
            region = search.search(self.candidates.cuts, scorer, context)
            if region is None or not region.cuts:
                break
            region = scorer.settle(region) if self.settle else region
            if not scorer.overlooked(region):
                return region
        return None

    def _best_depth(self, scorer: RegionScorer, context: ex.Context) -> int:
        """The least whose effect on held-out rows is within a standard error of the best."""
        study, depths = scorer.study, range(1, self.search.max_depth + 1)
        folds = ex.make_folds(
            DEPTH_FOLDS, context.rng("depth"), study.strata, clusters=study.clusters
        )
        inside = np.ones((len(depths), len(study)), bool)
        for fold in range(DEPTH_FOLDS):
            own = self.scorer(study.take(np.flatnonzero(folds != fold)), context.child(fold))
            for depth in depths:
                region = self._search(own, depth, context) or ex.Region()
                inside[depth - 1, folds == fold] = region.contains(study.table)[folds == fold]
        effects, errors = np.transpose(list(map(scorer.effect, inside)))
        return depths[int(np.argmax(effects >= effects.max() - errors[effects.argmax()]))]


def _shape(region: ex.Region) -> tuple[tuple[str, bool], ...]:
    return tuple((cut.exposure, cut.above) for cut in region.in_order)


def consensus(regions: Sequence[ex.Region]) -> tuple[ex.Region, pd.DataFrame]:
    """The most common shape of rule, each limit being the middle one of those that were applied."""
    shape, count = Counter(map(_shape, regions)).most_common(1)[0]
    cuts, rows = [], []
    for same in zip(
        *(region.in_order for region in regions if _shape(region) == shape), strict=True
    ):
        ordered = sorted(same, key=lambda cut: cut.position)
        cuts.append(middle := ordered[count // 2])
        limits = {"threshold": middle, "least": ordered[0], "most": ordered[-1]}
        about = {"variable": middle.exposure, "side": "above" if middle.above else "up to"}
        rows.append(
            about | {name: cut.threshold for name, cut in limits.items()} | {"folds": count}
        )
    return ex.Region(cuts), pd.DataFrame(rows)
