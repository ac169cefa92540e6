"""Finding values among sorted ones. Unlike numpy's, this search has no branch to mispredict."""

import numpy as np

from .compiling import entry, inlined
from .layout import Doubles, Integers, as_int


@inlined
def count_below(ordered: Doubles, value: float) -> int:
    count, size = np.uint64(0), np.uint64(len(ordered))
    while size > 1:
        half = size >> np.uint64(1)
        count, size = count + half * np.uint64(ordered[count + half] < value), size - half
    return as_int(count) + (size > 0 and ordered[count] < value)


@entry
def measure(
    values: Doubles, knots: Doubles, scores: Doubles, cuts: Doubles, bins: Integers
) -> None:
    """Replace the values by their interpolated scores, and count the cuts below each."""
    for i in range(len(values)):
        value, bins[i] = min(max(values[i], knots[0]), knots[-1]), count_below(cuts, values[i])
        high = count_below(knots, value)
        low = max(high - 1, 0)
        share = (knots[high] - value) / (knots[high] - knots[low]) if high else 0.0
        values[i] = scores[high] - share * (scores[high] - scores[low])
