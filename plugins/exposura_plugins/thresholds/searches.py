"""The search strategies `greedy` and `exhaustive`."""

import math
from collections.abc import Sequence
from itertools import repeat

import attrs
import numpy as np

import exposura as ex


@attrs.frozen(kw_only=True)
class Greedy(ex.SearchStrategy):
    """Takes the best cut that is allowed, again and again."""

    name = "greedy"

    def search(
        self, cuts: Sequence[ex.Cut], score: ex.Scorer, context: ex.Context
    ) -> ex.Region | None:
        region = ex.Region()
        for _ in range(self.max_depth):
            if not np.isfinite(scores := score(region, cuts)).any():
                break
            region &= cuts[int(scores.argmax())]
        return region if region.cuts else None


@attrs.frozen(kw_only=True)
class Exhaustive(ex.SearchStrategy):
    """Follows every cut that is allowed, and keeps the best region that any path reaches."""

    name = "exhaustive"

    def size(self, cuts: int) -> int:
        return sum(math.comb(cuts, depth) for depth in range(self.max_depth))

    def search(
        self, cuts: Sequence[ex.Cut], score: ex.Scorer, context: ex.Context
    ) -> ex.Region | None:
        best, highest, parents, seen = None, -np.inf, [ex.Region()], set()
        for depth in range(1, self.max_depth + 1):
            children = []
            last = depth == self.max_depth
            for ceiling, parent in (
                _by_promise(parents, score, context) if last else zip(repeat(np.inf), parents)
            ):
                if ceiling <= highest:
                    break
                context.advance(0)
                scores = score(parent, cuts)
                if scores.max(initial=-np.inf) > highest:
                    best, highest = parent & cuts[int(scores.argmax())], scores.max()
                if not last:
                    children += [
                        parent & cuts[k] for k in np.flatnonzero(np.isfinite(scores)).tolist()
                    ]
            parents = [child for child in dict.fromkeys(children) if child not in seen]
            seen.update(parents)
        return best


def _by_promise(
    parents: list[ex.Region], score: ex.Scorer, context: ex.Context
) -> list[tuple[float, ex.Region]]:
    """Best first, with the most that a step could score. Most then need no test of their own."""
    found, ceiling = [], getattr(score, "ceiling", lambda parent: np.inf)
    for parent in parents:
        context.advance(0)
        found.append((ceiling(parent), parent))
    return sorted(found, key=lambda pair: -pair[0])
