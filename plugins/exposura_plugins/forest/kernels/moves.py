"""The prior over trees, and Metropolis proposals that change one node.

A node at depth d splits with probability base * (1 + d)^-power. Its column follows the term's
preferences and its cut is uniform, whatever its ancestors did. A leaf may therefore be empty, which
costs nothing once its value is integrated out, and a rule drawn from the prior needs no correction.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from .compiling import inlined
from .layout import (
    LEAF,
    MAX_DEPTH,
    MAX_LEAVES,
    ROOT,
    SOFT_CUTS,
    Doubles,
    Inputs,
    Record,
    Records,
    as_int,
)
from .passes import in_subset

GROW = PRUNE = 0.35
REDRAW = 0.15  # and the rest nudge a cut
IMPOSSIBLE = 0


class Move(NamedTuple):
    """Give `node` this rule, or make it a leaf. `log_odds` covers the prior and the proposal."""

    node: int
    column: int
    cut: int
    log_odds: float


@inlined
def pick(count: int, rng: Generator) -> int:
    return int(rng.random() * count)


@inlined
def accepts(log_odds: float, rng: Generator) -> bool:
    return rng.standard_exponential() > -log_odds


@inlined
def depth_of(node: int) -> int:
    depth = 0
    while node > ROOT:
        node, depth = node >> 1, depth + 1
    return depth


@inlined
def list_leaves(tree: Records, leaves: Records) -> int:
    """Write the tree's leaves into `leaves` and count them."""
    leaves[0].node = ROOT
    count, slot = 1, 0
    while slot < count:
        node = leaves[slot].node
        if tree[node].column == LEAF:
            slot += 1
        else:
            leaves[slot].node, leaves[count].node = 2 * node, 2 * node + 1
            count += 1
    return count


@inlined
def has_leaf_sibling(tree: Records, node: int) -> bool:
    return node != ROOT and tree[node ^ 1].column == LEAF


@inlined
def count_twigs(tree: Records, leaves: Records) -> int:
    """Twigs are the nodes that can be pruned: those with two leaves for children."""
    twins = 0
    for slot in range(len(leaves)):
        twins += has_leaf_sibling(tree, leaves[slot].node)
    return twins // 2


@inlined
def pick_twig(tree: Records, leaves: Records, rng: Generator) -> int:
    while True:
        node = leaves[pick(len(leaves), rng)].node
        if has_leaf_sibling(tree, node):
            return node >> 1


@inlined
def pick_branch(leaves: Records, rng: Generator) -> int:
    """Any splitting node, each as likely: the one between a leaf and the next to its right."""
    while True:
        node = leaves[pick(len(leaves), rng)].node
        while node & 1 and node > ROOT:
            node >>= 1
        if node > ROOT:
            return node >> 1


@inlined
def draw_subset(levels: int, rng: Generator) -> int:
    """A subset that holds some of the levels but not all."""
    while True:
        subset = pick(1 << 32, rng)
        for level in range(1, levels):
            if in_subset(subset, level) != in_subset(subset, 0):
                return subset


@inlined
def count_cuts(term: Record, inputs: Inputs, column: int) -> int:
    return SOFT_CUTS if term.soft else inputs.cuts[column]


@inlined
def draw_rule(
    term: Record, preferences: Doubles, inputs: Inputs, rng: Generator
) -> tuple[int, int]:
    level, column = rng.random() * preferences[-1], 0
    for other in range(len(preferences) - 1):
        column += preferences[other] <= level
    if inputs.levels[column]:
        return column, draw_subset(inputs.levels[column], rng)
    return column, pick(count_cuts(term, inputs, column), rng)


@inlined
def growth_odds(term: Record, node: int, leaves_before: int, twigs_after: int) -> float:
    chance = 1.0 if leaves_before == 1 else GROW
    return term.log_split[depth_of(node)] + np.log(PRUNE * leaves_before / (chance * twigs_after))


@inlined
def nudge(tree: Records, node: int, term: Record, inputs: Inputs, rng: Generator) -> Move:
    column = as_int(tree[node].column)
    cuts = count_cuts(term, inputs, column)
    step = 1 + pick(max(cuts >> (2 + pick(4, rng)), 1), rng)
    cut = as_int(tree[node].cut) + (step if rng.random() < 0.5 else -step)
    possible = inputs.levels[column] == 0 and 0 <= cut < cuts
    return Move(node if possible else IMPOSSIBLE, column, cut, 0.0)


@inlined
def propose(
    tree: Records,
    leaves: Records,
    term: Record,
    preferences: Doubles,
    inputs: Inputs,
    anywhere: bool,
    rng: Generator,
) -> Move:
    """Grow, prune, redraw a rule or nudge a cut; the last two at twigs unless `anywhere`."""
    count, twigs, choice = len(leaves), count_twigs(tree, leaves), rng.random()
    if count == 1 or choice < GROW:
        node = leaves[pick(count, rng)].node
        if count == MAX_LEAVES or node >> MAX_DEPTH or preferences[-1] == 0:
            return Move(IMPOSSIBLE, LEAF, 0, 0.0)
        column, cut = draw_rule(term, preferences, inputs, rng)
        twigs += 1 - has_leaf_sibling(tree, node)
        return Move(node, column, cut, growth_odds(term, node, count, twigs))
    if choice < GROW + PRUNE:
        node = pick_twig(tree, leaves, rng)
        return Move(node, LEAF, 0, -growth_odds(term, node, count - 1, twigs))
    node = pick_branch(leaves, rng) if anywhere else pick_twig(tree, leaves, rng)
    if choice < GROW + PRUNE + REDRAW:
        column, cut = draw_rule(term, preferences, inputs, rng)
        return Move(node, column, cut, 0.0)
    return nudge(tree, node, term, inputs, rng)


@inlined
def apply(tree: Records, move: Move) -> Move:
    """Make the move, and return the one that undoes it."""
    node = tree[move.node]
    undo = Move(move.node, as_int(node.column), as_int(node.cut), -move.log_odds)
    if node.column == LEAF:
        tree[2 * move.node].column = tree[2 * move.node + 1].column = LEAF
    node.column, node.cut = move.column, move.cut
    return undo
