"""One update of a plain hard tree, whose leaves share no rows and so are independent.

A node's `size` is its sum of multiplier², and `totals[node]` its sum of multiplier * (what the
other trees leave unexplained). The tree is never added back to the residual: each row's `value` is
accounted for in the totals, and one last pass takes off the change.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from . import masks, moves
from .compiling import inlined
from .layout import LEAF, PULL, Bytes, Doubles, Floats, Inputs, Record, Records, Scratch
from .leaves import hard_rule


class Visit(NamedTuple):
    tree: Records
    members: Bytes
    residual: Floats
    totals: Doubles
    noise: float
    ridge: float  # noise variance over leaf variance


@inlined
def three(leaves: Records, slot: int) -> tuple[int, int, int]:
    """Three leaves from `slot` on, the last one repeated where they run out."""
    last = len(leaves) - 1
    return leaves[slot].node, leaves[min(slot + 1, last)].node, leaves[min(slot + 2, last)].node


@inlined
def gather(visit: Visit, leaves: Records, multiplier: Floats | None) -> None:
    for slot in range(0, len(leaves), 3):
        nodes = three(leaves, slot)
        sums = masks.leaf_totals(visit.members, nodes, visit.residual, multiplier)
        for k in range(3):
            leaf = visit.tree[nodes[k]]
            visit.totals[nodes[k]] = sums[k] + np.float64(leaf.value) * leaf.size


@inlined
def gain(visit: Visit, total: float, size: float, left_total: float, left_size: float) -> float:
    """The log Bayes factor for splitting a leaf."""
    whole, left = size + visit.ridge, left_size + visit.ridge
    right = max(size - left_size, 0.0) + visit.ridge
    fit = left_total**2 / left + (total - left_total) ** 2 / right - total**2 / whole
    return 0.5 * (fit / visit.noise + np.log(visit.ridge * whole / (left * right)))


@inlined
def left_side(
    visit: Visit, leaf: int, bins: Bytes, cut: int, multiplier: Floats | None
) -> tuple[float, float]:
    total, size = masks.left_totals(visit.members, leaf, bins, cut, visit.residual, multiplier)
    return total + size * visit.tree[leaf].value, size


@inlined
def try_move(
    visit: Visit,
    move: moves.Move,
    inputs: Inputs,
    sides: Bytes,
    multiplier: Floats | None,
    rng: Generator,
) -> bool:
    """Accept or reject a move at a leaf or a twig."""
    tree, totals, node, left = visit.tree, visit.totals, move.node, 2 * move.node
    was_split, splits, log_odds = tree[node].column != LEAF, move.column != LEAF, move.log_odds
    if was_split:
        totals[node] = totals[left] + totals[left + 1]
        log_odds -= gain(visit, totals[node], tree[node].size, totals[left], tree[left].size)
    bins, cut = hard_rule(inputs, move.column, move.cut, sides) if splits else (sides, 0)
    total, size = 0.0, 0.0
    if splits:
        for leaf in range(left, left + 2) if was_split else range(node, node + 1):
            part = left_side(visit, leaf, bins, cut, multiplier)
            total, size = total + part[0], size + part[1]
        log_odds += gain(visit, totals[node], tree[node].size, total, size)
    if not moves.accepts(log_odds, rng):
        return False
    if was_split:  # give both leaves one value, so that rows can change sides
        change = np.float64(tree[left].value - tree[left + 1].value)
        right = (left + 1, left + 1, left + 1)
        masks.shift_leaves(
            visit.members, right, (change, change, change), visit.residual, multiplier
        )
        tree[node].value = tree[left].value
    masks.relabel(visit.members, node, was_split, bins, cut, splits)
    moves.apply(tree, move)
    tree[left].value = tree[left + 1].value = tree[node].value
    tree[left].size, tree[left + 1].size = size, max(tree[node].size - size, 0.0)
    totals[left], totals[left + 1] = total, totals[node] - total
    return True


@inlined
def redraw(visit: Visit, node: int, pull: float, rng: Generator) -> float:
    """Give a leaf its next value, and return the change."""
    leaf = visit.tree[node]
    inverse = 1 / (leaf.size + visit.ridge)
    mean, old = visit.totals[node] * inverse, leaf.value
    spread = np.sqrt((1 - pull * pull) * visit.noise * inverse)
    leaf.value = mean + pull * (old - mean) + spread * rng.standard_normal()
    return np.float64(leaf.value - old)


@inlined
def update_tree(
    visit: Visit,
    term: Record,
    preferences: Doubles,
    inputs: Inputs,
    scratch: Scratch,
    multiplier: Floats | None,
    rng: Generator,
) -> None:
    leaves = scratch.leaves[: moves.list_leaves(visit.tree, scratch.leaves)]
    gather(visit, leaves, multiplier)
    pull = PULL
    for _ in range(term.proposals):
        move = moves.propose(visit.tree, leaves, term, preferences, inputs, False, rng)
        if move.node and try_move(visit, move, inputs, scratch.sides, multiplier, rng):
            leaves = scratch.leaves[: moves.list_leaves(visit.tree, scratch.leaves)]
            pull = 0.0
    for slot in range(0, len(leaves), 3):
        nodes = three(leaves, slot)
        first = redraw(visit, nodes[0], pull, rng)
        second = first if nodes[1] == nodes[0] else redraw(visit, nodes[1], pull, rng)
        third = second if nodes[2] == nodes[1] else redraw(visit, nodes[2], pull, rng)
        masks.shift_leaves(visit.members, nodes, (first, second, third), visit.residual, multiplier)
