"""The arrays that kernels work on.

A tree is a heap of nodes: the root is 1 and the children of k are 2k and 2k + 1, so that a node's
number fits in the byte that records which leaf a row is in.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from exposura import savable

Floats: TypeAlias = NDArray[np.float32]
Doubles: TypeAlias = NDArray[np.float64]
Bytes: TypeAlias = NDArray[np.uint8]
Integers: TypeAlias = NDArray[np.int64]
Record: TypeAlias = Any  # one element of a structured array, whose fields numba makes attributes
Records: TypeAlias = Any

as_int: Any = np.int64  # inside a kernel, `int` would leave a narrow integer narrow

ROOT = 1
LEAF = -1  # the `column` of a node that does not split
NONE = -1
MAX_DEPTH = 7
MAX_LEAVES = 28  # two trees and their roots then fit the 63 rows that one integer can flag
POOL = 63
HEAP = 260  # 256 would put the roots of all trees in the same cache set
SOFT_CUTS = 1 << 16  # evenly spaced among the normal scores up to this far from zero:
SOFT_REACH = 2.0
PULL = -0.8  # leaf values are overrelaxed: thrown across their conditional mean
LANES = 64  # columns are padded to whole cache lines, so passes have no scalar remainder
MOST_WHOLE = 40_000  # more rows would outgrow the cache, so soft trees take them in tiles
TILE = 17 * LANES

NODE = np.dtype([("column", "i4"), ("cut", "u4"), ("value", "f4"), ("size", "f4")])
SLOT = np.dtype([("node", "i8"), ("row", "i8")])
SHAPE = np.dtype([("bandwidth", "f4"), ("frequency", "f4"), ("phase", "f4"), ("subset", "u4")])
TERM = np.dtype(
    [
        ("first", "i8"),  # its trees are first, ..., last - 1
        ("last", "i8"),
        ("multiplier", "i8"),  # row of Inputs.multipliers; 0 is the constant
        ("wave", "i8"),  # the column that each tree's own multiplier follows, or NONE
        ("proposals", "i8"),
        ("soft", "?"),
        ("sparse", "?"),
        ("learn_concentration", "?"),
        ("learn_scale", "?"),
        ("log_split", "f8", (MAX_DEPTH,)),  # log prior odds of splitting a leaf, by depth
        ("typical_bandwidth", "f8"),
        ("least_bandwidth", "f8"),
        ("typical_scale", "f8"),
        ("largest_scale", "f8"),
        ("typical_length", "f8"),
        ("scale", "f8"),  # prior SD of one leaf
        ("length", "f8"),
        ("concentration", "f8"),  # of the Dirichlet prior, for each column
    ],
    align=True,
)


class Inputs(NamedTuple):
    """Encoded rows, one padded column of the table per array row."""

    rows: int
    scores: Floats  # normal scores of the ranks, for soft splits and cosines
    bins: Bytes  # for hard splits; the level of a categorical column
    cuts: Integers  # how many hard cuts each column offers; NONE lets rows take both branches
    levels: Integers  # 0 unless the column is categorical
    multipliers: Floats  # zero in the padding, which keeps it out of every sum
    start: int = 0  # the row that `Scratch.weights` begins at


class Forest(NamedTuple):
    """Every parameter of one chain."""

    terms: Records
    trees: Records  # NODE, trees x HEAP
    shapes: Records
    allowed: NDArray[np.bool_]  # terms x columns
    preferences: Doubles  # cumulative probability of splitting on each column, terms x columns
    noise: Doubles  # the residual variance, and then that of each random effect
    effects: Floats  # the intercept and slopes x clusters


class Clusters(NamedTuple):
    """Rows lie in layers: the first row of every cluster, then every second row, and so on.

    Larger clusters come first, so that summing within clusters is adding whole layers.
    """

    layers: Integers = np.zeros(1, np.int64)  # where each starts, and the last one ends
    multipliers: Floats = np.zeros((0, 0), np.float32)  # effects x rows; the first is 1
    squares: Floats = np.zeros((0, 0), np.float32)  # their sums of squares, effects x clusters
    collapsed: bool = False  # trees move with the intercepts integrated out


class Whitening(NamedTuple):
    """Takes a share of its cluster's sum from each row, which leaves the errors independent."""

    layers: Integers
    shares: Floats
    sums: Floats
    out: Floats  # a row for each of `Scratch.weights`, and one for the residual; or none


class Outcome(NamedTuple):
    """The likelihood: Gaussian around the forest, or probit around `offset` + the forest."""

    values: Floats
    probit: bool
    offset: float
    rough_noise: float = 1.0  # a guess from above at the residual variance
    clusters: Clusters = Clusters()


class Scratch(NamedTuple):
    """Room for the leaves of one tree and of a rival to it."""

    weights: Floats  # POOL x rows: each row's share in a leaf, times its multiplier
    sides: Bytes
    gram: Doubles  # products of `weights` with each other
    score: Doubles  # and with the residual
    factor: Doubles
    solved: Doubles
    leaves: Records  # SLOT
    rivals: Records
    totals: Doubles  # one per node
    tally: Doubles  # one per column
    shape: Records  # the rival's


Pair: TypeAlias = tuple[Scratch, Scratch]  # as wide as all rows, and a narrower one


class Fitted(NamedTuple):
    """What follows from a forest and the data, kept up to date while sampling."""

    target: Floats  # the outcome, or its probit latent
    residual: Floats
    fits: Floats  # terms x rows
    members: Bytes  # trees x rows: the leaf of each row in each plain hard tree
    whitening: Whitening


@savable
class Stored(NamedTuple):
    """Kept draws: the nodes of all trees, depth first, at six bytes each."""

    columns: NDArray[np.int16]
    payloads: NDArray[np.uint32]  # a cut, or the bits of a leaf's float32 value
    sizes: Integers  # nodes in each draw and term
    shapes: Records  # draws x trees; draws x 0 if no tree has a shape
    noise: Doubles  # the whole variance around the forest


def padded_width(rows: int) -> int:
    step = LANES if rows <= MOST_WHOLE else TILE
    return max(-(-rows // step), 1) * step


def padded(count: int, rows: int, dtype: type[np.generic]) -> NDArray[Any]:
    """Zeros for `count` columns of `rows` values, each starting on a cache line."""
    width = padded_width(rows)
    size = count * width * np.dtype(dtype).itemsize
    memory = np.zeros(size + LANES, np.uint8)
    start = -memory.ctypes.data % LANES
    return memory[start : start + size].view(dtype).reshape(count, width)


def new_scratch(inputs: Inputs, rows: int) -> Scratch:
    return Scratch(
        weights=padded(POOL, rows, np.float32),
        sides=padded(1, rows, np.uint8)[0],
        gram=np.zeros((POOL, POOL)),
        score=np.zeros(POOL),
        factor=np.zeros((MAX_LEAVES, MAX_LEAVES)),
        solved=np.zeros(MAX_LEAVES),
        leaves=np.zeros(MAX_LEAVES, SLOT),
        rivals=np.zeros(MAX_LEAVES, SLOT),
        totals=np.zeros(HEAP),
        tally=np.zeros(len(inputs.cuts)),
        shape=np.zeros(1, SHAPE),
    )
