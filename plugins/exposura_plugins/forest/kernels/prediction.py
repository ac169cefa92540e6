"""Evaluating stored draws at encoded rows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import passes
from .compiling import entry, inlined, kernel
from .layout import LEAF, NONE, Floats, Inputs, Integers, Record, Records, Scratch, Stored
from .leaves import add_tree, multiply, root_row, take_multiplier, weigh_leaves
from .storage import read_tree


class Reader(NamedTuple):
    """Stored draws, and room to unpack one tree."""

    terms: Records
    stored: Stored
    starts: Integers  # draws x terms: where their nodes begin
    tree: Records
    no_shape: Records


class Request(NamedTuple):
    """Which trees to add up: all of the `whole` terms, and any other that splits on `columns`."""

    whole: NDArray[np.bool_]
    columns: NDArray[np.bool_]
    level: NDArray[np.bool_]  # the terms whose columns are the same in all rows


@inlined
def shape_of(reader: Reader, draw: int, index: int) -> Record:
    shapes = reader.stored.shapes
    return shapes[draw, index] if shapes.shape[1] else reader.no_shape[0]


@inlined
def splits_on(stored: Stored, start: int, stop: int, columns: NDArray[np.bool_]) -> bool:
    for position in range(start, stop):  # noqa: SIM110 (numba has no generator expressions)
        if stored.columns[position] != LEAF and columns[stored.columns[position]]:
            return True
    return False


@inlined
def level_value(tree: Records, bandwidth: float, inputs: Inputs, narrow: Scratch) -> float:
    """A tree's value in the first row; `narrow` is one row wide."""
    narrow.weights[0, 0], value = 1, 0.0
    for slot in range(weigh_leaves(tree, bandwidth, 0, inputs, narrow)):
        value += tree[narrow.leaves[slot].node].value * narrow.weights[narrow.leaves[slot].row, 0]
    return value


@kernel
def add_term(
    reader: Reader,
    draw: int,
    number: int,
    request: Request,
    inputs: Inputs,
    scratches: tuple[Scratch, Scratch],
    out: Floats,
) -> None:
    (wide, narrow), term, tree = scratches, reader.terms[number], reader.tree
    stop, weights, constant = reader.starts[draw, number], wide.weights, 0.0
    take_multiplier(term, inputs, weights)
    for index in range(term.first, term.last):
        start, stop = stop, read_tree(reader.stored, stop, tree)
        if not request.whole[number] and not splits_on(reader.stored, start, stop, request.columns):
            continue
        shape = shape_of(reader, draw, index)
        if not request.level[number]:
            root = root_row(term, shape, inputs, weights, 0)
            leaves = wide.leaves[: weigh_leaves(tree, shape.bandwidth, root, inputs, wide)]
            add_tree(out, 1.0, tree, leaves, weights)
        elif term.wave == NONE:
            constant += level_value(tree, shape.bandwidth, inputs, narrow)
        else:
            multiply(term, shape, inputs, weights[0], weights[1])
            passes.add(out, level_value(tree, shape.bandwidth, inputs, narrow), weights[1])
    passes.add(out, constant, weights[0])


@entry
def add_terms(
    reader: Reader,
    request: Request,
    inputs: Inputs,
    scratches: tuple[Scratch, Scratch],
    out: Floats,
) -> None:
    """Add the requested trees to `out`, draws x rows."""
    for draw in range(len(out)):
        for number in range(len(reader.terms)):
            add_term(reader, draw, number, request, inputs, scratches, out[draw])
