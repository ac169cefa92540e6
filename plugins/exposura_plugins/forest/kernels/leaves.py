"""The weight of every row in every leaf of a tree, for sampling and for prediction.

Weights live in the rows of `Scratch.weights`. An integer's bits flag the rows that are in use.
Row 0 holds the term's multiplier. Nothing is kept between visits to a tree: computing a gate is as
quick as fetching it from main memory, and memory then does not grow with the number of trees.
"""

import numpy as np

from . import passes
from .compiling import inlined, kernel
from .layout import (
    LEAF,
    NONE,
    SOFT_CUTS,
    SOFT_REACH,
    Bytes,
    Floats,
    Inputs,
    Record,
    Records,
    Scratch,
    as_int,
)


@kernel
def free_row(used: int) -> int:
    row = 1
    while used >> row & 1:
        row += 1
    return row


@inlined
def from_row(inputs: Inputs, start: int) -> Inputs:
    rows, scores, bins, cuts, levels, multipliers, _ = inputs
    return Inputs(rows, scores, bins, cuts, levels, multipliers, start)


@inlined
def hard_rule(inputs: Inputs, column: int, cut: int, sides: Bytes) -> tuple[Bytes, int]:
    """Bins and a cut such that `bins <= cut` sends a row left."""
    bins = inputs.bins[column, inputs.start :]
    if inputs.levels[column]:
        passes.subset_sides(bins[: sides.size], cut, sides)
        return sides, 0
    return bins, as_int(cut)


@kernel
def multiply(term: Record, shape: Record, inputs: Inputs, base: Floats, out: Floats) -> None:
    """Multiply by a tree's own function of the term's wave column."""
    if inputs.levels[term.wave]:
        passes.signs(inputs.bins[term.wave, inputs.start :], shape.subset, base, out)
    else:
        mean = np.exp(-0.5 * shape.frequency**2) * np.cos(shape.phase)
        scores = inputs.scores[term.wave, inputs.start :]
        passes.cosine(scores, shape.frequency, shape.phase, mean, base, out)


@kernel
def root_row(term: Record, shape: Record, inputs: Inputs, weights: Floats, used: int) -> int:
    """The row that holds a tree's whole multiplier."""
    if term.wave == NONE:
        return 0
    row = free_row(used)
    multiply(term, shape, inputs, weights[0], weights[row])
    return row


@inlined
def split(
    node: Record, bandwidth: float, inputs: Inputs, scratch: Scratch, rows: tuple[Floats, ...]
) -> None:
    """Divide a parent's weights between its children. A bandwidth of 0 makes the gate hard."""
    parent, left, right = rows
    if inputs.cuts[node.column] == NONE:
        passes.copy(parent, left)
        passes.copy(parent, right)
    elif bandwidth > 0 and inputs.levels[node.column] == 0:
        at = SOFT_REACH * ((2 * node.cut + 1) / SOFT_CUTS - 1)
        scores = inputs.scores[node.column, inputs.start :]
        passes.soft_split(scores, at, bandwidth, parent, left, right)
    else:
        bins, cut = hard_rule(inputs, node.column, node.cut, scratch.sides)
        passes.hard_split(bins, cut, parent, left, right)


@kernel
def expand(
    tree: Records, bandwidth: float, inputs: Inputs, scratch: Scratch, leaves: Records, keep: int
) -> int:
    """Divide the weight in `leaves[0]` among the leaves below it, list them and count them.

    Rows flagged in `keep` are left alone.
    """
    weights = scratch.weights
    used, count, slot = keep | 1 << leaves[0].row, 1, 0
    while slot < count:
        node, row = leaves[slot].node, leaves[slot].row
        if tree[node].column == LEAF:
            slot += 1
            continue
        left = free_row(used)
        right = free_row(used | 1 << left)
        split(tree[node], bandwidth, inputs, scratch, (weights[row], weights[left], weights[right]))
        used = used & ~(1 << row) | keep | 1 << left | 1 << right
        leaves[slot].node, leaves[slot].row = 2 * node, left
        leaves[count].node, leaves[count].row = 2 * node + 1, right
        count += 1
    return count


@inlined
def take_multiplier(term: Record, inputs: Inputs, weights: Floats) -> None:
    passes.copy(inputs.multipliers[term.multiplier, inputs.start :], weights[0])


@kernel
def weigh_leaves(
    tree: Records, bandwidth: float, root: int, inputs: Inputs, scratch: Scratch
) -> int:
    """Expand a whole tree, whose multiplier is in row `root`, into `scratch.leaves`."""
    scratch.leaves[0].node, scratch.leaves[0].row = 1, root
    return expand(tree, bandwidth, inputs, scratch, scratch.leaves, 1 << root)


@kernel
def add_tree(out: Floats, sign: float, tree: Records, leaves: Records, weights: Floats) -> None:
    for slot in range(1, len(leaves), 2):
        one, two = leaves[slot - 1], leaves[slot]
        first, second = sign * tree[one.node].value, sign * tree[two.node].value
        passes.add_two(out, first, weights[one.row], second, weights[two.row])
    if len(leaves) & 1:
        passes.add(out, sign * tree[leaves[-1].node].value, weights[leaves[-1].row])
