"""Writing trees into the compact store and reading them back."""

import numpy as np

from .compiling import kernel
from .layout import LEAF, ROOT, Forest, Records, Stored


@kernel
def next_node(tree: Records, node: int) -> int:
    """The node after this one, depth first; 0 after the last."""
    if tree[node].column != LEAF:
        return 2 * node
    while node & 1:
        node >>= 1
    return node + 1 if node else 0


@kernel
def write_draw(forest: Forest, stored: Stored, draw: int, position: int) -> int:
    """Store the forest as `draw`, its nodes from `position` on; return where they end."""
    for number in range(len(forest.terms)):
        start = position
        for index in range(forest.terms[number].first, forest.terms[number].last):
            tree, node = forest.trees[index], ROOT
            while node:
                bits = np.float32(tree[node].value).view(np.uint32)
                stored.columns[position] = tree[node].column
                stored.payloads[position] = bits if tree[node].column == LEAF else tree[node].cut
                node, position = next_node(tree, node), position + 1
        stored.sizes[draw, number] = position - start
    for index in range(stored.shapes.shape[1]):
        stored.shapes[draw, index] = forest.shapes[index]
    stored.noise[draw] = 0
    for variance in forest.noise:
        stored.noise[draw] += variance
    return position


@kernel
def read_tree(stored: Stored, position: int, tree: Records) -> int:
    """Unpack the tree at `position`; return where the next one starts."""
    node = ROOT
    while node:
        tree[node].column, tree[node].cut = stored.columns[position], stored.payloads[position]
        tree[node].value = np.uint32(stored.payloads[position]).view(np.float32)
        node, position = next_node(tree, node), position + 1
    return position
