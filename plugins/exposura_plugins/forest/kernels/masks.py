"""Row passes for hard trees, which know each row's leaf by a byte.

`multiplier` is None for the constant multiplier; numba then compiles the loop without it.
Passes take three leaves at a time, which is all of most trees.
"""

import numpy as np

from .compiling import inlined
from .layout import Bytes, Floats
from .passes import BLOCK, F, block

U = np.uint8


@inlined
def times(value: np.float32, multiplier: Floats | None, row: int) -> np.float32:
    if multiplier is None:
        return value
    return value * multiplier[row]


@inlined
def leaf_totals(
    members: Bytes, leaves: tuple[int, int, int], residual: Floats, multiplier: Floats | None
) -> tuple[float, float, float]:
    """The sum of multiplier * residual in each of three leaves."""
    first, second, third = U(leaves[0]), U(leaves[1]), U(leaves[2])
    one, two, three = 0.0, 0.0, 0.0
    for start in range(0, members.size, BLOCK):
        a, b, c = F(0), F(0), F(0)
        for i in block(start, members.size):
            value = times(residual[i], multiplier, i)
            a += value if members[i] == first else F(0)
            b += value if members[i] == second else F(0)
            c += value if members[i] == third else F(0)
        one, two, three = one + float(a), two + float(b), three + float(c)
    return one, two, three


@inlined
def left_totals(
    members: Bytes, leaf: int, bins: Bytes, cut: int, residual: Floats, multiplier: Floats | None
) -> tuple[float, float]:
    """The sums of multiplier * residual and multiplier² over a leaf's rows left of a cut."""
    node, last = U(leaf), U(cut)
    total, size = 0.0, 0.0
    for start in range(0, members.size, BLOCK):
        a, b = F(0), F(0)
        for i in block(start, members.size):
            inside = (members[i] == node) & (bins[i] <= last)
            value = times(residual[i], multiplier, i)
            square = times(times(F(1), multiplier, i), multiplier, i)
            a += value if inside else F(0)
            b += square if inside else F(0)
        total, size = total + float(a), size + float(b)
    return total, size


@inlined
def shift_leaves(
    members: Bytes,
    leaves: tuple[int, int, int],
    changes: tuple[float, float, float],
    residual: Floats,
    multiplier: Floats | None,
) -> None:
    """Take the changes in three leaves' values off the residual."""
    first, second, third = U(leaves[0]), U(leaves[1]), U(leaves[2])
    a, b, c = F(changes[0]), F(changes[1]), F(changes[2])
    for i in range(members.size):
        change = a if members[i] == first else F(0)
        change = b if members[i] == second else change
        change = c if members[i] == third else change
        residual[i] -= times(change, multiplier, i)


@inlined
def mark_leaf(members: Bytes, leaf: int, weights: Floats) -> None:
    for i in range(members.size):
        member = members[i]
        members[i] = U(leaf) if weights[i] != 0 else member


@inlined
def relabel(
    members: Bytes, node: int, was_split: bool, bins: Bytes, cut: int, splits: bool
) -> None:
    """Send the rows of a leaf, or of a twig's two leaves, to the node itself or to its children."""
    either, old = U(was_split), U(2 * node + 1 if was_split else node)
    left, right = (U(2 * node), U(2 * node + 1)) if splits else (U(node), U(node))
    last = U(cut)
    for i in range(members.size):
        member = members[i]
        new = left if bins[i] <= last else right
        members[i] = new if U(member | either) == old else member
