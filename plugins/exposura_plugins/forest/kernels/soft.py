"""One update of a tree whose leaves overlap or carry their own multiplier.

Such a tree is a small ridge regression on its leaves' weights. Every move replaces the leaves below
one node, so only those are weighed anew, and is judged with all leaf values integrated out.

Many rows are taken a tile at a time, which stays in the cache. The leaves are then weighed a second
time to take the new tree off the residual, which is quicker than fetching them from memory.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from . import moves, passes
from .clusters import whiten
from .compiling import inlined, kernel
from .layout import (
    NONE,
    POOL,
    PULL,
    ROOT,
    Doubles,
    Floats,
    Inputs,
    Record,
    Records,
    Scratch,
    Whitening,
    as_int,
)
from .leaves import add_tree, expand, free_row, from_row, root_row, take_multiplier, weigh_leaves

ROUNDING = 1e-5  # the relative error that a float32 product of two columns may have
STRETCH, RETUNE = 0.15, 0.2  # the shares of proposals that change a bandwidth and a multiplier


class Visit(NamedTuple):
    tree: Records
    residual: Floats  # with this tree added back
    noise: float
    ridge: float  # noise variance over leaf variance
    whitening: Whitening


class Standing(NamedTuple):
    """A tree's leaves, and the row of its multiplier."""

    leaves: Records
    root: int


@inlined
def multiply_out(leaves: Records, known: int, start: int, visit: Visit, scratch: Scratch) -> None:
    """Add a tile to the products that involve the leaves from slot `known` on, two at a time."""
    weights, gram, score = scratch.weights, scratch.gram, scratch.score
    residual, white, kept = visit.residual[start:], visit.whitening.out, start > 0
    if len(white):
        for slot in range(known, len(leaves)):
            whiten(weights[leaves[slot].row], visit.whitening, leaves[slot].row)
        weights, residual = white, white[POOL]
    for slot in range(known, len(leaves), 2):
        a, b = leaves[slot].row, leaves[min(slot + 1, len(leaves) - 1)].row
        aa, ab, bb, ar, br = passes.pair_products(weights[a], weights[b], residual)
        if kept:
            aa, ab, bb = aa + gram[a, a], ab + gram[a, b], bb + gram[b, b]
            ar, br = ar + score[a], br + score[b]
        gram[a, a], gram[a, b], gram[b, a], gram[b, b], score[a], score[b] = aa, ab, ab, bb, ar, br
        for earlier in range(slot):
            row = leaves[earlier].row
            one, two = passes.dot_two(weights[a], weights[b], weights[row])
            if kept:
                one, two = one + gram[a, row], two + gram[b, row]
            gram[a, row], gram[b, row], gram[row, a], gram[row, b] = one, two, one, two


@kernel
def evidence(visit: Visit, leaves: Records, scratch: Scratch) -> float:
    """Factor gram + ridge as L Lᵀ, solve L z = score, and return the log marginal likelihood."""
    factor, solved = scratch.factor, scratch.solved
    fit, determinant = 0.0, 1.0
    for i in range(len(leaves)):
        for j in range(i + 1):
            entry = scratch.gram[leaves[i].row, leaves[j].row]
            for k in range(j):
                entry -= factor[i, k] * factor[j, k]
            if j < i:
                factor[i, j] = entry / factor[j, j]
            else:  # with almost no noise the ridge alone could not keep the matrix positive
                jitter = ROUNDING * scratch.gram[leaves[i].row, leaves[i].row]
                factor[i, i] = np.sqrt(max(entry, 0.0) + jitter + visit.ridge)
        entry = scratch.score[leaves[i].row]
        for k in range(i):
            entry -= factor[i, k] * solved[k]
        solved[i] = entry / factor[i, i]
        fit += solved[i] ** 2
        determinant *= factor[i, i] / np.sqrt(visit.ridge)
    return 0.5 * fit / visit.noise - np.log(determinant)


@kernel
def rows_in_use(standing: Standing) -> int:
    used = 1 << standing.root
    for slot in range(len(standing.leaves)):
        used |= 1 << standing.leaves[slot].row
    return used


@kernel
def lies_below(leaf: int, node: int) -> bool:
    while leaf > node:
        leaf >>= 1
    return leaf == node


@kernel
def weight_of(node: int, standing: Standing, weights: Floats) -> int:
    """The row that holds a node's weight, which is the sum of its leaves' weights."""
    if node == ROOT:
        return standing.root
    spare, row = free_row(rows_in_use(standing)), NONE
    for slot in range(len(standing.leaves)):
        leaf = standing.leaves[slot]
        if not lies_below(leaf.node, node):
            continue
        if row == spare:
            passes.add(weights[spare], 1.0, weights[leaf.row])
        elif row != NONE:
            passes.sum_of(weights[row], weights[leaf.row], weights[spare])
        row = leaf.row if row == NONE else spare
    return row


@inlined
def stand(tree: Records, shape: Record, term: Record, tile: Inputs, scratch: Scratch) -> Standing:
    if scratch.weights.shape[1] < tile.scores.shape[1]:
        take_multiplier(term, tile, scratch.weights)
    root = root_row(term, shape, tile, scratch.weights, 0)
    return Standing(
        scratch.leaves[: weigh_leaves(tree, shape.bandwidth, root, tile, scratch)], root
    )


@inlined
def challenge(
    visit: Visit, standing: Standing, move: moves.Move, row: int, tile: Inputs, scratch: Scratch
) -> int:
    """List a move's leaves with their products, and count them. `row` has its node's weight."""
    rivals, known = scratch.rivals, 0
    for slot in range(len(standing.leaves)):
        if not lies_below(standing.leaves[slot].node, move.node):
            rivals[known] = standing.leaves[slot]
            known += 1
    rivals[known].node, rivals[known].row = move.node, row
    keep, bandwidth = rows_in_use(standing), scratch.shape[0].bandwidth
    undo = moves.apply(visit.tree, move)
    rivals = rivals[: known + expand(visit.tree, bandwidth, tile, scratch, rivals[known:], keep)]
    moves.apply(visit.tree, undo)
    same = rivals[known].row == standing.leaves[0].row  # a stump has no use for its bandwidth
    multiply_out(rivals, known + same, tile.start, visit, scratch)
    return len(rivals)


@kernel
def stretch(shape: Record, term: Record, rng: Generator) -> float:
    """Propose a bandwidth by a random walk on the log of its excess over the least one."""
    excess, step = shape.bandwidth - term.least_bandwidth, 0.7 * rng.standard_normal()
    shape.bandwidth = term.least_bandwidth + excess * np.exp(step)
    if shape.bandwidth <= term.least_bandwidth:  # the excess was lost in rounding
        return -np.inf
    return step - excess * np.expm1(step) / term.typical_bandwidth


@kernel
def retune(shape: Record, term: Record, inputs: Inputs, rng: Generator) -> None:
    """Propose a multiplier: from the prior, or by a step that leaves the prior as it is."""
    if inputs.levels[term.wave]:
        shape.subset = moves.draw_subset(inputs.levels[term.wave], rng)
        return
    size = 1.0 if rng.random() < 0.3 else 0.3 * rng.random()
    fresh = rng.standard_normal() / term.length
    shape.frequency = np.sqrt(1 - size * size) * shape.frequency + size * fresh
    shape.phase = (shape.phase + np.pi * size * (2 * rng.random() - 1)) % (2 * np.pi)


@kernel
def draw_values(
    visit: Visit, leaves: Records, pull: float, scratch: Scratch, rng: Generator
) -> None:
    """Solve Lᵀ values = z + noise, after `evidence`. A negative `pull` crosses their mean."""
    factor, solved, spread = scratch.factor, scratch.solved, np.sqrt((1 - pull**2) * visit.noise)
    for i in range(len(leaves)):
        old = 0.0
        for k in range(i, len(leaves)):
            old += factor[k, i] * visit.tree[leaves[k].node].value
        solved[i] += pull * (old - solved[i]) + spread * rng.standard_normal()
    for i in range(len(leaves) - 1, -1, -1):
        for k in range(i + 1, len(leaves)):
            solved[i] -= factor[k, i] * solved[k]
        solved[i] /= factor[i, i]
        visit.tree[leaves[i].node].value = solved[i]


@inlined
def propose(
    tree: Records,
    term: Record,
    preferences: Doubles,
    inputs: Inputs,
    scratch: Scratch,
    rng: Generator,
) -> tuple[moves.Move, bool]:
    """A move, and whether it is a new multiplier. Any new shape goes to `scratch.shape`."""
    shape, choice = scratch.shape[0], rng.random()
    column, cut = as_int(tree[ROOT].column), as_int(tree[ROOT].cut)
    if term.soft and choice < STRETCH:
        return moves.Move(ROOT, column, cut, stretch(shape, term, rng)), False
    if term.wave != NONE and choice > 1 - RETUNE:
        retune(shape, term, inputs, rng)
        return moves.Move(ROOT, column, cut, 0.0), True
    leaves = scratch.leaves[: moves.list_leaves(tree, scratch.leaves)]
    return moves.propose(tree, leaves, term, preferences, inputs, True, rng), False


@inlined
def update_tree(
    visit: Visit,
    shape: Records,
    term: Record,
    preferences: Doubles,
    inputs: Inputs,
    scratch: Scratch,
    rng: Generator,
) -> None:
    """`shape` holds the tree's own, alone."""
    tree, weights, width = visit.tree, scratch.weights, scratch.weights.shape[1]
    scratch.shape[0], leaves, rivals, pull = shape[0], scratch.leaves, scratch.rivals, PULL
    move, retuned = propose(tree, term, preferences, inputs, scratch, rng)
    for start in range(0, visit.residual.size, width):
        tile = from_row(inputs, start)
        leaves, _ = standing = stand(tree, shape[0], term, tile, scratch)
        add_tree(visit.residual[start : start + width], 1.0, tree, leaves, weights)
        if len(visit.whitening.out):
            whiten(visit.residual, visit.whitening, POOL)
        multiply_out(leaves, 0, start, visit, scratch)
        if retuned:
            row = root_row(term, scratch.shape[0], tile, weights, rows_in_use(standing))
        elif move.node:
            row = weight_of(move.node, standing, weights)
        else:
            continue
        rivals = scratch.rivals[: challenge(visit, standing, move, row, tile, scratch)]
    log_odds = move.log_odds + evidence(visit, rivals, scratch) if move.node else -np.inf
    if moves.accepts(log_odds - evidence(visit, leaves, scratch), rng):
        moves.apply(tree, move)
        shape[0], leaves, pull = scratch.shape[0], rivals, 0.0
        evidence(visit, leaves, scratch)
    draw_values(visit, leaves, pull, scratch, rng)
    for start in range(0, visit.residual.size, width):
        if width < visit.residual.size:
            leaves = stand(tree, shape[0], term, from_row(inputs, start), scratch).leaves
        add_tree(visit.residual[start : start + width], -1.0, tree, leaves, weights)
