"""One update of a tree whose leaves overlap or carry their own multiplier.

Such a tree is a small ridge regression on its leaves' weights. Every move replaces the leaves below
one node, so only those are weighed anew, and is judged with all leaf values integrated out.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from . import moves, passes
from .clusters import whiten
from .compiling import kernel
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
from .leaves import add_tree, expand, free_row, root_row, weigh_leaves

ROUNDING = 1e-5  # the relative error that a float32 product of two columns may have
STRETCH, RETUNE = 0.15, 0.2  # the shares of proposals that change a bandwidth and a multiplier


class Visit(NamedTuple):
    tree: Records
    residual: Floats  # with this tree added back
    noise: float
    ridge: float  # noise variance over leaf variance
    whitening: Whitening


class Standing(NamedTuple):
    """A tree's leaves, the row of its multiplier, and its log marginal likelihood."""

    leaves: Records
    root: int
    evidence: float


@kernel
def multiply_out(leaves: Records, known: int, visit: Visit, scratch: Scratch) -> None:
    """Fill in the products that involve the leaves from slot `known` on, two leaves at a time."""
    weights, residual, gram, score = scratch.weights, visit.residual, scratch.gram, scratch.score
    white = visit.whitening.out
    if len(white):
        for slot in range(known, len(leaves)):
            whiten(weights[leaves[slot].row], visit.whitening, leaves[slot].row)
        weights, residual = white, white[POOL]
    for slot in range(known, len(leaves), 2):
        a, b = leaves[slot].row, leaves[min(slot + 1, len(leaves) - 1)].row
        gram[a, a], gram[a, b], gram[b, b], score[a], score[b] = passes.pair_products(
            weights[a], weights[b], residual
        )
        gram[b, a] = gram[a, b]
        for earlier in range(slot):
            row = leaves[earlier].row
            gram[a, row], gram[b, row] = passes.dot_two(weights[a], weights[b], weights[row])
            gram[row, a], gram[row, b] = gram[a, row], gram[b, row]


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


@kernel
def challenge(
    visit: Visit,
    standing: Standing,
    start: tuple[int, int],
    bandwidth: float,
    inputs: Inputs,
    scratch: Scratch,
) -> Standing:
    """The rival in which the leaves below a node follow from the tree as it now is.

    `start` is that node and the row of its weight.
    """
    (node, row), rivals, known = start, scratch.rivals, 0
    for slot in range(len(standing.leaves)):
        if not lies_below(standing.leaves[slot].node, node):
            rivals[known] = standing.leaves[slot]
            known += 1
    root = row if node == ROOT else standing.root
    rivals[known].node, rivals[known].row = node, row
    keep = rows_in_use(standing) | 1 << root
    rivals = rivals[: known + expand(visit.tree, bandwidth, inputs, scratch, rivals[known:], keep)]
    multiply_out(rivals, known, visit, scratch)
    return Standing(rivals, root, evidence(visit, rivals, scratch))


@kernel
def adopt(rival: Standing, scratch: Scratch) -> Standing:
    for slot in range(len(rival.leaves)):
        scratch.leaves[slot] = rival.leaves[slot]
    return Standing(scratch.leaves[: len(rival.leaves)], rival.root, rival.evidence)


@kernel
def stretch(shape: Record, term: Record, rng: Generator) -> float:
    """Propose a bandwidth by a random walk on the log of its excess over the least one."""
    excess, step = shape.bandwidth - term.least_bandwidth, 0.7 * rng.standard_normal()
    shape.bandwidth = term.least_bandwidth + excess * np.exp(step)
    if shape.bandwidth <= term.least_bandwidth:  # the excess was lost in rounding
        return -np.inf
    return step - excess * np.expm1(step) / term.typical_bandwidth


@kernel
def retune(shape: Record, term: Record, inputs: Inputs, rng: Generator) -> float:
    """Propose a multiplier: from the prior, or by a step that leaves the prior as it is."""
    if inputs.levels[term.wave]:
        shape.subset = moves.draw_subset(inputs.levels[term.wave], rng)
        return 0.0
    size = 1.0 if rng.random() < 0.3 else 0.3 * rng.random()
    fresh = rng.standard_normal() / term.length
    shape.frequency = np.sqrt(1 - size * size) * shape.frequency + size * fresh
    shape.phase = (shape.phase + np.pi * size * (2 * rng.random() - 1)) % (2 * np.pi)
    return 0.0


@kernel
def draw_values(
    visit: Visit, leaves: Records, pull: float, scratch: Scratch, rng: Generator
) -> None:
    """Solve Lᵀ values = z + noise. A negative `pull` throws them across their mean."""
    evidence(visit, leaves, scratch)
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


@kernel
def update_tree(
    visit: Visit,
    shape: Record,
    term: Record,
    preferences: Doubles,
    inputs: Inputs,
    scratch: Scratch,
    rng: Generator,
) -> None:
    tree, weights, pull = visit.tree, scratch.weights, PULL
    root = root_row(term, shape, inputs, weights, 0)
    leaves = scratch.leaves[: weigh_leaves(tree, shape.bandwidth, root, inputs, scratch)]
    add_tree(visit.residual, 1.0, tree, leaves, weights)
    if len(visit.whitening.out):
        whiten(visit.residual, visit.whitening, POOL)
    multiply_out(leaves, 0, visit, scratch)
    standing = Standing(leaves, root, evidence(visit, leaves, scratch))
    for _ in range(term.proposals):
        before, choice = (shape.bandwidth, shape.frequency, shape.phase, shape.subset), rng.random()
        undo = moves.Move(ROOT, as_int(tree[ROOT].column), as_int(tree[ROOT].cut), 0.0)
        if term.soft and choice < STRETCH:
            log_odds, start = stretch(shape, term, rng), (ROOT, standing.root)
        elif term.wave != NONE and choice > 1 - RETUNE:
            log_odds = retune(shape, term, inputs, rng)
            start = (ROOT, root_row(term, shape, inputs, weights, rows_in_use(standing)))
        else:
            move = moves.propose(tree, standing.leaves, term, preferences, inputs, True, rng)
            if not move.node:
                continue
            log_odds, start = move.log_odds, (move.node, weight_of(move.node, standing, weights))
            undo = moves.apply(tree, move)
        rival = challenge(visit, standing, start, shape.bandwidth, inputs, scratch)
        if moves.accepts(log_odds + rival.evidence - standing.evidence, rng):
            standing, pull = adopt(rival, scratch), 0.0
        else:
            tree[undo.node].column, tree[undo.node].cut = undo.column, undo.cut
            shape.bandwidth, shape.frequency, shape.phase, shape.subset = before
    draw_values(visit, standing.leaves, pull, scratch, rng)
    add_tree(visit.residual, -1.0, tree, standing.leaves, weights)
