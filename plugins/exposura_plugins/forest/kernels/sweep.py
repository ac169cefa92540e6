"""The Gibbs sampler over a sum of terms."""

from numpy.random import Generator

from . import clusters, hard, likelihood, masks, passes, priors, soft
from .compiling import entry, kernel
from .layout import NONE, Fitted, Forest, Inputs, Outcome, Pair, Record, Scratch, Stored
from .leaves import add_tree, root_row, take_multiplier, weigh_leaves
from .storage import write_draw

REBUILD_EVERY = 256
MOST_STRETCH = 2.0  # stretching a fit stretches its rounding errors, which would then compound


@kernel
def is_plain(term: Record) -> bool:
    return not term.soft and term.wave == NONE


@kernel
def mark_members(
    forest: Forest, index: int, leaves: Record, fitted: Fitted, scratch: Scratch
) -> None:
    """Record each row's leaf in a plain tree, and the size of every node."""
    tree = forest.trees[index]
    for slot in range(len(leaves)):
        node, weights = leaves[slot].node, scratch.weights[leaves[slot].row]
        masks.mark_leaf(fitted.members[index], node, weights)
        tree[node].size = passes.dot(weights, weights)
    for slot in range(len(leaves)):  # the last leaf to pass a node finds both its children done
        node = leaves[slot].node >> 1
        while node:
            tree[node].size = tree[2 * node].size + tree[2 * node + 1].size
            node >>= 1


@kernel
def rebuild_term(
    forest: Forest, number: int, inputs: Inputs, fitted: Fitted, scratch: Scratch
) -> None:
    """Work out a term's fit from its trees, and take it from the residual."""
    term, fit = forest.terms[number], fitted.fits[number]
    passes.fill(fit, 0.0)
    take_multiplier(term, inputs, scratch.weights)
    for index in range(term.first, term.last):
        tree, shape = forest.trees[index], forest.shapes[index]
        root = root_row(term, shape, inputs, scratch.weights, 0)
        leaves = scratch.leaves[: weigh_leaves(tree, shape.bandwidth, root, inputs, scratch)]
        add_tree(fit, 1.0, tree, leaves, scratch.weights)
        if is_plain(term):
            mark_members(forest, index, leaves, fitted, scratch)
    passes.add(fitted.residual, -1.0, fit)


@kernel
def rebuild(forest: Forest, inputs: Inputs, fitted: Fitted, scratch: Scratch) -> None:
    """Start again from the trees, so that rounding in the residual cannot build up."""
    passes.copy(fitted.target, fitted.residual)
    for number in range(len(forest.terms)):
        rebuild_term(forest, number, inputs, fitted, scratch)


@kernel
def update_trees(
    forest: Forest, number: int, inputs: Inputs, fitted: Fitted, scratches: Pair, rng: Generator
) -> None:
    term, preferences, noise = forest.terms[number], forest.preferences[number], forest.noise[0]
    multiplier, ridge = inputs.multipliers[term.multiplier], noise / term.scale**2
    scratch, tile = scratches
    take_multiplier(term, inputs, tile.weights)
    for index in range(term.first, term.last):
        tree = forest.trees[index]
        if not is_plain(term) or len(fitted.whitening.out):
            overlapping = soft.Visit(tree, fitted.residual, noise, ridge, fitted.whitening)
            shape = forest.shapes[index : index + 1]
            for _ in range(term.proposals):
                soft.update_tree(overlapping, shape, term, preferences, inputs, tile, rng)
            continue
        visit = hard.Visit(
            tree, fitted.members[index], fitted.residual, scratch.totals, noise, ridge
        )
        if term.multiplier:
            hard.update_tree(visit, term, preferences, inputs, scratch, multiplier, rng)
        else:
            hard.update_tree(visit, term, preferences, inputs, scratch, None, rng)


@kernel
def update_term(
    forest: Forest, number: int, inputs: Inputs, fitted: Fitted, scratches: Pair, rng: Generator
) -> None:
    term, fit, scratch = forest.terms[number], fitted.fits[number], scratches[0]
    passes.add(fit, 1.0, fitted.residual)
    update_trees(forest, number, inputs, fitted, scratches, rng)
    passes.add(fit, -1.0, fitted.residual)
    if term.learn_scale:
        priors.update_scale(forest, term, scratch, rng)
        before = term.scale
        priors.rescale(forest, term, fit, fitted, scratch, rng)
        if term.scale > MOST_STRETCH * before:
            passes.add(fitted.residual, 1.0, fit)
            rebuild_term(forest, number, inputs, fitted, scratch)
    if term.wave != NONE and inputs.levels[term.wave] == 0:
        priors.update_length(forest, term, rng)
    if term.sparse:
        priors.update_preferences(forest, number, scratch, rng)


@entry
def run_sweeps(
    forest: Forest,
    inputs: Inputs,
    outcome: Outcome,
    fitted: Fitted,
    scratches: Pair,
    stored: Stored,
    schedule: tuple[int, int, int],
    rng: Generator,
) -> tuple[int, int]:
    """Run the sweeps from `start` to `stop`, storing every `thin`-th, or none if that is 0.

    `schedule` is those three numbers. Returns how many draws and nodes were stored.
    """
    (start, stop, thin), draws, nodes = schedule, 0, 0
    for sweep in range(start, stop):
        if sweep % REBUILD_EVERY == 0:
            rebuild(forest, inputs, fitted, scratches[0])
            for effect in range(len(forest.effects)):
                clusters.spread(
                    fitted.residual, -1.0, forest.effects[effect], outcome.clusters, effect
                )
        if outcome.probit:
            likelihood.draw_latents(fitted, outcome, inputs.rows, forest.noise[0], rng)
        if len(forest.effects):
            clusters.before_trees(forest, outcome, fitted, rng)
        for number in range(len(forest.terms)):
            update_term(forest, number, inputs, fitted, scratches, rng)
        if len(forest.effects):
            clusters.after_trees(forest, outcome, fitted, rng)
        if not outcome.probit:
            forest.noise[0] = likelihood.draw_noise(fitted, outcome, inputs.rows, rng)
        if thin and (sweep + 1) % thin == 0:
            draws, nodes = draws + 1, write_draw(forest, stored, draws, nodes)
    return draws, nodes
