"""The compiled passes of boosting, and of prediction from trees. They leave Python's lock free."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exposura import Array
from exposura_plugins.forest.kernels.compiling import entry, inlined, kernel
from exposura_plugins.forest.kernels.layout import Bytes, Integers, Record, Records
from exposura_plugins.forest.kernels.measuring import count_below

LEAST_ROWS, LEAST_CURVATURE = 10, 1e-3  # of a leaf
BLOCK_ROWS = 8192
PATIENCE = 8  # rounds without a gain

# A node's rows are order[start:stop]. Those in the range that ends at `slot` go to `child`, and
# the others to the next node. `inside` and `outside` are the values that those two would have.
NODE = np.dtype(
    [(name, "i8") for name in ("start", "stop", "depth", "slot", "child")]
    + [(name, "f8") for name in ("gain", "value", "inside", "outside")]
)


class Binned(NamedTuple):
    """Every bin of every column has a slot. A split takes a range of one column's slots."""

    bins: Bytes  # rows x columns
    firsts: NDArray[np.uint64]  # each column's first slot
    owners: Integers  # each slot's column
    lows: Integers  # where the range that ends at each slot begins


class Task(NamedTuple):
    target: Array  # a value, or the number of a class
    classes: int
    weights: Array
    held: NDArray[np.bool_]  # these rows only tell when to stop
    depth: int
    rate: float
    ridge: float
    tolerance: float


class State(NamedTuple):
    scores: Array  # outputs x rows
    expected: Array  # the same, as a mean or as chances
    slopes: Array  # rows x (gradient, curvature, count)
    sums: Array  # of those, by node and slot
    order: NDArray[np.uint32]
    spare: NDArray[np.uint32]
    trees: Records  # rounds x outputs x nodes
    losses: Array  # of the held rows, before each round


@entry
def find_bins(values: Array, edges: Array, out: Bytes) -> None:
    for row in range(len(values)):
        out[row] = count_below(edges, values[row])


@kernel
def expect(task: Task, state: State) -> float:
    """Turn scores into what is expected, and return the held rows' loss."""
    scores, expected, loss = state.scores, state.expected, 0.0
    for row in range(len(task.target)):
        if task.classes == 0:
            expected[0, row] = scores[0, row]
        elif task.classes == 2:
            expected[0, row] = 1 / (1 + np.exp(-scores[0, row]))
        else:
            top, total = scores[0, row], 0.0
            for k in range(1, task.classes):
                top = max(top, scores[k, row])
            for k in range(task.classes):
                expected[k, row] = np.exp(scores[k, row] - top)
                total += expected[k, row]
            for k in range(task.classes):
                expected[k, row] /= total
        if task.held[row]:
            loss += task.weights[row] * row_loss(task, expected, row)
    return loss


@inlined
def row_loss(task: Task, expected: Array, row: int) -> float:
    own = task.target[row]
    if task.classes == 0:
        return (expected[0, row] - own) ** 2 / 2
    chance = abs(1 - own - expected[0, row]) if task.classes == 2 else expected[int(own), row]
    return -np.log(max(chance, 1e-300))


@kernel
def differentiate(task: Task, state: State, output: int) -> None:
    for row in range(len(task.target)):
        own, mean, counts = task.target[row], state.expected[output, row], 1.0 - task.held[row]
        own, weight = (own == output) * 1.0 if task.classes > 2 else own, task.weights[row] * counts
        state.slopes[row, 0] = weight * (mean - own)
        state.slopes[row, 1] = weight * (mean * (1 - mean) if task.classes else 1.0)
        state.slopes[row, 2], state.order[row] = counts, row


@kernel
def add_up(binned: Binned, state: State, node: Record, sums: Array) -> None:
    sums[:] = 0
    for row in state.order[node.start : node.stop]:
        gradient, curvature, count = (
            state.slopes[row, 0],
            state.slopes[row, 1],
            state.slopes[row, 2],
        )
        for column in range(len(binned.firsts)):
            slot = binned.firsts[column] + binned.bins[row, column]
            sums[slot, 0] += gradient
            sums[slot, 1] += curvature
            sums[slot, 2] += count


@kernel
def choose_split(binned: Binned, task: Task, node: Record, sums: Array) -> None:
    """The sums are G, H and N over the node, and g, h and n over a range."""
    G, H, N, g, h, n = 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
    for slot in range(len(sums)):
        if binned.owners[slot] == 0:
            G, H, N = G + sums[slot, 0], H + sums[slot, 1], N + sums[slot, 2]
    for slot in range(len(sums)):
        if binned.lows[slot] == slot:
            g, h, n = 0.0, 0.0, 0.0
        g, h, n = g + sums[slot, 0], h + sums[slot, 1], n + sums[slot, 2]
        if min(n, N - n) < LEAST_ROWS or min(h, H - h) < LEAST_CURVATURE or not sums[slot, 2]:
            continue
        inside, outside = g / (h + task.ridge), (G - g) / (H - h + task.ridge)
        gain = g * inside + (G - g) * outside - G * G / (H + task.ridge)
        if gain > node.gain:
            node.gain, node.slot = gain, slot
            node.inside, node.outside = -task.rate * inside, -task.rate * outside


@kernel
def divide(binned: Binned, state: State, node: Record, inside: Record, outside: Record) -> None:
    column, order, spare = binned.owners[node.slot], state.order, state.spare
    first = np.int64(binned.firsts[column])
    low, high = binned.lows[node.slot] - first, node.slot - first
    kept, moved = np.uint64(node.start), np.uint64(0)
    for row in order[node.start : node.stop]:
        within = (low <= binned.bins[row, column]) & (binned.bins[row, column] <= high)
        order[kept], spare[moved] = row, row
        kept, moved = kept + np.uint64(within), moved + np.uint64(not within)
    for k in range(moved):
        order[kept + k] = spare[k]
    inside.start, inside.stop, inside.value = node.start, kept, node.inside
    outside.start, outside.stop, outside.value = kept, node.stop, node.outside
    inside.depth = outside.depth = node.depth + 1


@kernel
def grow(binned: Binned, task: Task, state: State, tree: Records) -> None:
    """Split the leaf that gains most, again and again. Only the smaller child is added up."""
    sums, tree[0].stop = state.sums, len(state.order)
    add_up(binned, state, tree[0], sums[0])
    choose_split(binned, task, tree[0], sums[0])
    for child in range(1, len(tree), 2):
        best = 0
        for number in range(child):
            best = number if tree[number].gain > tree[best].gain else best
        if tree[best].gain <= 0:
            return
        tree[best].child, tree[best].gain = child, 0
        divide(binned, state, tree[best], tree[child], tree[child + 1])
        if tree[child].depth < task.depth:
            second = 2 * tree[child].stop > tree[best].start + tree[best].stop
            small, large = child + second, child + 1 - second
            add_up(binned, state, tree[small], sums[small])
            for slot in range(sums.shape[1]):
                for k in range(3):
                    sums[large, slot, k] = sums[best, slot, k] - sums[small, slot, k]
            for number in range(child, child + 2):
                choose_split(binned, task, tree[number], sums[number])


@kernel
def has_stalled(losses: Array, done: int, tolerance: float) -> bool:
    for later in range(max(done - PATIENCE + 1, 0), done + 1):
        if done < PATIENCE or losses[later] < losses[done - PATIENCE] - tolerance:
            return False
    return True


@entry
def run_rounds(binned: Binned, task: Task, state: State, start: int, stop: int) -> int:
    """Return how many rounds are done: fewer than `stop` if the held rows gain no more."""
    if start == 0:
        state.losses[0] = expect(task, state)
    for done in range(start, stop):
        if has_stalled(state.losses, done, task.tolerance):
            return done
        for output in range(len(state.scores)):
            tree, scores = state.trees[done, output], state.scores[output]
            differentiate(task, state, output)
            grow(binned, task, state, tree)
            for node in tree:
                for row in state.order[node.start : node.start if node.child else node.stop]:
                    scores[row] += node.value
        state.losses[done + 1] = expect(task, state)
    return stop


@entry
def add_trees(
    columns: Array,
    roots: Integers,
    steps: NDArray[np.uint32],
    cuts: Array,
    values: Array,
    out: Array,
) -> None:
    """`steps` has each node's column and its two children, which are 0 for a leaf."""
    for start in range(0, out.shape[1], BLOCK_ROWS):
        for root in roots:
            own_steps, own_cuts, own_values = steps[root:], cuts[root:], values[root:]
            for row in range(np.uint64(start), np.uint64(min(start + BLOCK_ROWS, out.shape[1]))):
                node = np.uint32(0)
                while own_steps[node, 1]:
                    high = columns[own_steps[node, 0], row] > own_cuts[node]
                    node = own_steps[node, 1 + high]
                for output in range(len(out)):
                    out[output, row] += own_values[node, output]
