"""Evaluating stored draws at encoded rows."""

from typing import NamedTuple

import numpy as np

from . import passes
from .compiling import entry, kernel
from .layout import NONE, Floats, Inputs, Integers, Record, Records, Scratch, Stored
from .leaves import add_tree, multiply, root_row, weigh_leaves
from .storage import read_tree


class Reader(NamedTuple):
    """Stored draws, and room to unpack one tree."""

    terms: Records
    stored: Stored
    starts: Integers  # draws x terms: where their nodes begin
    tree: Records
    no_shape: Records


@kernel
def shape_of(reader: Reader, draw: int, index: int) -> Record:
    shapes = reader.stored.shapes
    return shapes[draw, index] if shapes.shape[1] else reader.no_shape[0]


@kernel
def add_term(
    reader: Reader, draw: int, number: int, inputs: Inputs, scratch: Scratch, out: Floats
) -> None:
    term, position = reader.terms[number], reader.starts[draw, number]
    passes.copy(inputs.multipliers[term.multiplier], scratch.weights[0])
    for index in range(term.first, term.last):
        position, shape = read_tree(reader.stored, position, reader.tree), shape_of(reader, draw, index)
        root = root_row(term, shape, inputs, scratch.weights, np.int64(0))
        leaves = scratch.leaves[: weigh_leaves(reader.tree, shape.bandwidth, root, inputs, scratch)]
        add_tree(out, 1.0, reader.tree, leaves, scratch.weights)


@kernel
def add_level_term(
    reader: Reader, draw: int, number: int, inputs: Inputs, scratches: tuple[Scratch, Scratch], out: Floats
) -> None:
    """Add a term whose columns are the same in all rows: each tree is then one number."""
    (wide, narrow), term, tree = scratches, reader.terms[number], reader.tree
    position, multiplier, total = reader.starts[draw, number], inputs.multipliers[term.multiplier], 0.0
    passes.fill(narrow.weights[0], 1.0)
    for index in range(term.first, term.last):
        position, shape = read_tree(reader.stored, position, tree), shape_of(reader, draw, index)
        leaves, value = narrow.leaves[: weigh_leaves(tree, shape.bandwidth, np.int64(0), inputs, narrow)], 0.0
        for slot in range(len(leaves)):
            value += tree[leaves[slot].node].value * narrow.weights[leaves[slot].row, 0]
        if term.wave == NONE:
            total += value
        else:
            multiply(term, shape, inputs, multiplier, wide.weights[0])
            passes.add(out, value, wide.weights[0])
    passes.add(out, total, multiplier)


@entry
def add_terms(
    reader: Reader,
    chosen: Integers,
    level: Integers,
    inputs: Inputs,
    scratches: tuple[Scratch, Scratch],
    out: Floats,
) -> None:
    """Add the `chosen` terms to `out`, draws x rows. Those flagged `level` take the short way."""
    for draw in range(len(out)):
        for k in range(len(chosen)):
            if level[k]:
                add_level_term(reader, draw, chosen[k], inputs, scratches, out[draw])
            else:
                add_term(reader, draw, chosen[k], inputs, scratches[0], out[draw])
