"""A stored draw as a sum of products, a(covariates) x b(exposures).

A leaf's weight is a product of gates, each on one column, so it falls apart into an exposure factor
and a covariate factor. A tree that splits on only one side is a single product. Product 0 gathers
the trees that depend on exposures alone, and product 1 those that depend on covariates alone.
"""

from . import passes
from .compiling import entry, kernel
from .layout import LEAF, NONE, ROOT, Floats, Inputs, Record, Records, Scratch
from .leaves import add_tree, root_row, weigh_leaves
from .prediction import Reader, shape_of
from .storage import next_node, read_tree


@kernel
def sides_split(tree: Records, inputs: Inputs) -> tuple[bool, bool]:
    """Whether a tree splits on this side's columns, and on the other side's."""
    here, there, node = False, False, ROOT
    while node:
        if tree[node].column != LEAF:
            here |= inputs.cuts[tree[node].column] != NONE
            there |= inputs.cuts[tree[node].column] == NONE
        node = next_node(tree, node)
    return here, there


@kernel
def write_tree(
    tree: Records, term: Record, shape: Record, side: int, inputs: Inputs, scratch: Scratch,
    out: Floats, count: int,
) -> int:  # fmt: skip
    """Write this side's factors of one tree from row `count` on, and return the new count."""
    (splits_here, splits_there), weights = sides_split(tree, inputs), scratch.weights
    wave_here = term.wave != NONE and inputs.cuts[term.wave] != NONE
    if term.wave != NONE and tree[ROOT].column == LEAF:  # stays a product, to keep their numbering
        splits_here, splits_there = not wave_here, wave_here
    here, there = splits_here or wave_here, splits_there or (term.wave != NONE and not wave_here)
    if not here and (there or side):
        return count
    root = root_row(term, shape, inputs, weights, 0) if wave_here else 0
    if splits_there and not splits_here:
        passes.copy(weights[root], out[count])
        return count + 1
    leaves = scratch.leaves[: weigh_leaves(tree, shape.bandwidth, root, inputs, scratch)]
    if not splits_there:
        if there:
            passes.fill(out[count], 0.0)
        add_tree(out[count if there else side], 1.0, tree, leaves, weights)
        return count + there
    for slot in range(len(leaves)):
        value = 1.0 if side else tree[leaves[slot].node].value
        passes.fill(out[count + slot], 0.0)
        passes.add(out[count + slot], value, weights[leaves[slot].row])
    return count + len(leaves)


@entry
def write_factors(
    reader: Reader, draw: int, side: int, mains: bool, inputs: Inputs, scratch: Scratch, out: Floats
) -> int:
    """Fill `out` with the exposure (side 0) or covariate (side 1) factors, and count them.

    `inputs.cuts` is NONE for the columns of the other side. Without `mains`, terms that have
    no wave are left out.
    """
    passes.fill(out[side], 0.0)
    passes.fill(out[1 - side], 1.0)
    passes.fill(scratch.weights[0], 1.0)
    count = 2
    for number in range(len(reader.terms)):
        term, position = reader.terms[number], reader.starts[draw, number]
        if term.wave == NONE and not mains:
            continue
        for index in range(term.first, term.last):
            position = read_tree(reader.stored, position, reader.tree)
            shape = shape_of(reader, draw, index)
            count = write_tree(reader.tree, term, shape, side, inputs, scratch, out, count)
    return count
