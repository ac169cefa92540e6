"""One Markov chain: starting it, and running it on in short stretches."""

import copy
import time
from collections.abc import Callable

import attrs
import numpy as np

from .draws import empty_store, join, trim
from .encoding import Encoding
from .kernels import layout
from .kernels.layout import Clusters, Fitted, Forest, Inputs, Outcome, Pair, Stored, padded
from .kernels.sweep import run_sweeps

STRETCH_SECONDS = 0.1  # how often the kernel returns, for progress and Ctrl-C
STRETCH_DRAWS = 64


def describe_terms(encoding: Encoding) -> layout.Records:
    """The terms as kernels read them, with every learnt setting at a typical value."""
    records, names = np.zeros(len(encoding.terms), layout.TERM), list(encoding.rulers)
    trees = multipliers = 0
    for record, term in zip(records, encoding.terms, strict=True):
        splits = term.base * (1.0 + np.arange(layout.MAX_DEPTH + 1)) ** -term.power
        splits[-1] = 0
        multipliers += term.multiplier is not None
        largest = (term.largest_scale or np.inf) / np.sqrt(term.trees)
        fields = {
            "first": trees,
            "last": (trees := trees + term.trees),
            "multiplier": multipliers if term.multiplier else 0,
            "wave": names.index(term.wave.column) if term.wave else layout.NONE,
            "proposals": term.proposals,
            "soft": term.soft,
            "sparse": term.sparse and any(len(encoding.rulers[c].cuts) for c in term.columns),
            "learn_scale": term.learn_scale,
            "log_split": np.log(splits[:-1] * (1 - splits[1:]) ** 2 / (1 - splits[:-1])),
            "typical_bandwidth": term.bandwidth,
            "least_bandwidth": term.least_bandwidth,
            "typical_scale": term.scale / np.sqrt(term.trees),
            "largest_scale": largest,
            "typical_length": term.wave.length if term.wave else 1,
            "scale": min(term.scale / np.sqrt(term.trees), largest),
            "length": term.wave.length if term.wave else 1,
            "learn_concentration": term.concentration is None,
            "concentration": term.concentration or 1,
        }
        for name, value in fields.items():
            record[name] = value
    return records


def plant(encoding: Encoding, rng: np.random.Generator, clusters: Clusters = Clusters()) -> Forest:
    """Stumps of value zero, with shapes from the prior."""
    terms = describe_terms(encoding)
    trees = np.zeros((terms["last"][-1], layout.HEAP), layout.NODE)
    trees["column"] = layout.LEAF
    shapes = np.zeros(len(trees), layout.SHAPE)
    for record, term in zip(terms, encoding.terms, strict=True):
        own = shapes[record["first"] : record["last"]]
        if term.soft:
            own["bandwidth"] = term.least_bandwidth + term.bandwidth
        if term.wave:
            own["frequency"] = rng.standard_normal(term.trees) / term.wave.length
            own["phase"] = rng.uniform(0, 2 * np.pi, term.trees)
            own["subset"] = 1  # the first level against the rest
    allowed = np.array(
        [
            [
                name in term.columns and len(ruler.cuts) > 0
                for name, ruler in encoding.rulers.items()
            ]
            for term in encoding.terms
        ],
        bool,
    )
    shared = np.full(len(clusters.squares), 0.1) / max(len(clusters.squares), 1)
    noise, effects = np.r_[1 - shared.sum(), shared], np.zeros_like(clusters.squares)
    return Forest(
        terms, trees, shapes, allowed, allowed.cumsum(axis=1, dtype=float), noise, effects
    )


@attrs.frozen(eq=False)
class Chain:
    """All that is needed to go on sampling. It holds nothing per row, so it travels cheaply."""

    forest: Forest
    rng: np.random.Generator

    def run(
        self, inputs: Inputs, outcome: Outcome, sweeps: int, thin: int, tick: Callable[[int], None]
    ) -> tuple["Chain", Stored]:
        """The chain `sweeps` later, and every `thin`-th draw on the way (none if that is 0)."""
        forest, rng = copy.deepcopy((self.forest, self.rng))
        fitted, scratches = _new_fitted(forest, inputs, outcome), _new_scratches(inputs, outcome)
        buffer = empty_store(forest, STRETCH_DRAWS)
        parts, done, stretch = [trim(buffer, 0, 0)], 0, 1
        while done < sweeps:
            stop, began = min(done + stretch, sweeps), time.perf_counter()
            schedule = (done, stop, thin)
            kept = run_sweeps(forest, inputs, outcome, fitted, scratches, buffer, schedule, rng)
            parts.append(trim(buffer, *kept))
            affordable = int(stretch * STRETCH_SECONDS / (time.perf_counter() - began + 1e-6))
            stretch = max(1, min(affordable, 4 * stretch, STRETCH_DRAWS * (thin or sweeps)))
            tick(stop - done)
            done = stop
        return Chain(forest, rng), join(parts)


def _new_scratches(inputs: Inputs, outcome: Outcome) -> Pair:
    """For all rows, and for a tile. Whitening reaches across the rows, so it allows no tiles."""
    whole = layout.new_scratch(inputs, inputs.rows)
    tiled = inputs.rows > layout.MOST_WHOLE and not outcome.clusters.collapsed
    return whole, layout.new_scratch(inputs, layout.TILE) if tiled else whole


def _new_fitted(forest: Forest, inputs: Inputs, outcome: Outcome) -> Fitted:
    target, residual = padded(2, inputs.rows, np.float32)
    if not outcome.probit:
        target[: inputs.rows] = outcome.values
    fits = padded(len(forest.terms), inputs.rows, np.float32)
    layers, _, squares, collapsed = outcome.clusters
    white = padded((layout.POOL + 1) * collapsed, inputs.rows, np.float32)
    shares, sums = np.zeros((2, squares.shape[1]), np.float32)
    whitening = layout.Whitening(layers, shares, sums, white)
    members = padded(len(forest.trees), inputs.rows, np.uint8)
    return Fitted(target, residual, fits, members, whitening)
