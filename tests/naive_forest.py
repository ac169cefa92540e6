"""The tree model written down naively in float64, as the sampler's yardstick.

A tree is a leaf value, or (column, rule, left, right). Drawing from the prior and evaluating trees
are independent of the engine's kernels, but not of its encoding of the columns. `unpack` reads
subsets with its `in_subset`, and `start` and `surface_of` only set the engine up.
"""

import numpy as np
from scipy.special import expit

from exposura_plugins.forest.chain import Chain, plant
from exposura_plugins.forest.encoding import Encoding
from exposura_plugins.forest.kernels.layout import LEAF, Outcome


def draw_subset(levels, rng):
    while True:
        subset = rng.random(levels) < 0.5
        if subset.any() and not subset.all():
            return subset


def draw_tree(term, inputs, columns, chances, scale, rng, depth=0):
    if depth == 7 or rng.random() > term.base * (1 + depth) ** -term.power:
        return rng.normal(0, scale)
    column = rng.choice(columns, p=chances)
    if inputs.levels[column]:
        rule = draw_subset(inputs.levels[column], rng)
    else:
        rule = rng.uniform(-2, 2) if term.soft else rng.integers(inputs.cuts[column])
    children = [draw_tree(term, inputs, columns, chances, scale, rng, depth + 1) for _ in "lr"]
    return column, rule, *children


def evaluate(tree, inputs, bandwidth):
    if not isinstance(tree, tuple):
        return np.full(inputs.rows, tree)
    column, rule, left, right = tree
    if inputs.levels[column]:
        gate = rule[inputs.bins[column, : inputs.rows]]
    elif bandwidth:
        gate = expit((rule - inputs.scores[column, : inputs.rows].astype(float)) / bandwidth)
    else:
        gate = inputs.bins[column, : inputs.rows] <= rule
    return gate * evaluate(left, inputs, bandwidth) + (1 - gate) * evaluate(
        right, inputs, bandwidth
    )


def cosine(scores, frequency, phase):
    return np.sqrt(2) * (
        np.cos(frequency * scores + phase) - np.exp(-(frequency**2) / 2) * np.cos(phase)
    )


def count_leaves(tree):
    return sum(map(count_leaves, tree[2:])) if isinstance(tree, tuple) else 1


def draw_term(term, encoding, table, rng):
    """A term's values at the table's rows, and some of its parameters, from the prior."""
    inputs, names = encoding.encode(table), list(encoding.rulers)
    columns, scale = [names.index(name) for name in term.columns], term.scale
    while (
        term.learn_scale and (scale := abs(term.scale * rng.standard_cauchy())) > term.largest_scale
    ):
        pass
    chances = np.full(len(columns), 1 / len(columns))
    if term.sparse:
        share = rng.beta(0.5, 1)
        chances = rng.dirichlet(np.full(len(columns), max(share / (1 - share), 1e-300)))
    length = term.wave.length * np.sqrt(rng.exponential()) if term.wave else 1
    total, scale = 0, scale / np.sqrt(term.trees)
    for _ in range(term.trees):
        tree = draw_tree(term, inputs, columns, chances, scale, rng)
        bandwidth = term.least_bandwidth + rng.exponential(term.bandwidth) if term.soft else 0
        values = evaluate(tree, inputs, bandwidth)
        if term.wave and inputs.levels[wave := names.index(term.wave.column)]:
            values *= (
                2.0 * draw_subset(inputs.levels[wave], rng)[inputs.bins[wave, : len(table)]] - 1
            )
        elif term.wave:
            scores = inputs.scores[wave, : len(table)]
            values *= cosine(scores, rng.normal() / length, rng.uniform(0, 2 * np.pi))
        total = total + values
    multiplier = np.asarray(term.multiplier(table)) if term.multiplier else 1
    about = {"leaves": count_leaves(tree), "bandwidth": bandwidth, "scale": scale, "length": length}
    return total * multiplier, about | {"chance": chances[0]}


def draw_noise(rng):
    return 0.5844 / rng.chisquare(3)


def unpack(stored, inputs, soft):
    """Every stored tree in turn, in the form above."""
    from exposura_plugins.forest.kernels.passes import in_subset

    nodes = zip(stored.columns.tolist(), stored.payloads, strict=True)

    def read(column, payload, soft):
        if column == LEAF:
            return float(payload.view(np.float32))
        rule = 4 * (int(payload) + 0.5) / 2**16 - 2 if soft else int(payload)
        if inputs.levels[column]:
            rule = np.array([in_subset(payload, k) for k in range(inputs.levels[column])])
        return column, rule, read(*next(nodes), soft), read(*next(nodes), soft)

    return [[read(*next(nodes), is_soft) for is_soft in soft] for _ in stored.noise]


def start(terms, table, outcome, rng, probit=False):
    """What `Chain.run` takes, for an outcome that is not standardised."""
    encoding = Encoding.of(terms, table)
    inputs = encoding.encode(table[: len(outcome)])
    return Chain(plant(encoding, rng), rng), inputs, Outcome(np.float32(outcome), probit, 0.0)


def surface_of(terms, table, chain, stored):
    from exposura_plugins.forest.sampler import Form
    from exposura_plugins.forest.surface import ForestSurface

    return ForestSurface(Form(Encoding.of(terms, table), 0.0, 1.0, False), stored, None, None)


def ignore(sweeps):
    pass
