"""Evaluating stored draws at encoded rows.

Estimands ask for the same rows under several interventions. Most trees split on none of the columns
that those change, or on one, and are evaluated only for the versions that they can tell apart.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import passes
from .compiling import entry, inlined, kernel
from .layout import (
    LEAF,
    NONE,
    Doubles,
    Floats,
    Inputs,
    Integers,
    Pair,
    Record,
    Records,
    Scratch,
    Stored,
)
from .leaves import add_tree, from_row, multiply, root_row, take_multiplier, weigh_leaves
from .storage import read_tree

DONE = -1


class Reader(NamedTuple):
    """Stored draws, and room to unpack one tree."""

    terms: Records
    stored: Stored
    starts: Integers  # draws x terms: where their nodes begin
    tree: Records
    no_shape: Records
    places: Integers  # by tree, in the draw at hand: where it is stored
    uses: Integers  # and its bits of a `Request`


class Request(NamedTuple):
    """Versions of some rows, `stride` apart. Whatever varies between them has a bit."""

    stride: int
    differences: Integers  # versions x versions: the bits in which they differ
    columns: Integers  # the bit of each, or 0
    terms: Integers  # the bits of their multipliers and waves
    level: NDArray[np.bool_]  # versions x terms: its columns are the same in all rows
    relative: bool  # leave out the trees that are the same in all versions
    centre: float
    spread: float
    probit: bool


class Group(NamedTuple):
    """A term's trees, from `first` on, that use the same bits."""

    draw: int
    number: int
    first: int
    uses: int


@inlined
def shape_of(reader: Reader, draw: int, index: int) -> Record:
    shapes = reader.stored.shapes
    return shapes[draw, index] if shapes.shape[1] else reader.no_shape[0]


@inlined
def survey_trees(reader: Reader, draw: int, number: int, request: Request) -> None:
    """Note where each of a term's trees is stored, and which bits it uses."""
    position, columns = reader.starts[draw, number], reader.stored.columns
    for index in range(reader.terms[number].first, reader.terms[number].last):
        reader.places[index], uses, awaited = position, request.terms[number], 1
        while awaited:
            splits = columns[position] != LEAF
            uses |= request.columns[columns[position]] if splits else 0
            position, awaited = position + 1, awaited + 2 * splits - 1
        reader.uses[index] = uses


@inlined
def level_value(tree: Records, bandwidth: float, inputs: Inputs, narrow: Scratch) -> float:
    """A tree's value in the first row; `narrow` is one row wide."""
    narrow.weights[0, 0], value = 1, 0.0
    for slot in range(weigh_leaves(tree, bandwidth, 0, inputs, narrow)):
        value += tree[narrow.leaves[slot].node].value * narrow.weights[narrow.leaves[slot].row, 0]
    return value


@inlined
def add_group(
    reader: Reader, group: Group, level: bool, inputs: Inputs, scratches: Pair, out: Floats
) -> None:
    """Add a group's trees at one version of the rows."""
    (wide, narrow), term, tree = scratches, reader.terms[group.number], reader.tree
    weights, constant = wide.weights, 0.0
    take_multiplier(term, inputs, weights)
    for index in range(group.first, term.last):
        if reader.uses[index] != group.uses:
            continue
        read_tree(reader.stored, reader.places[index], tree)
        shape = shape_of(reader, group.draw, index)
        if not level:
            root = root_row(term, shape, inputs, weights, 0)
            leaves = wide.leaves[: weigh_leaves(tree, shape.bandwidth, root, inputs, wide)]
            add_tree(out, 1.0, tree, leaves, weights)
        elif term.wave == NONE:
            constant += level_value(tree, shape.bandwidth, inputs, narrow)
        else:
            multiply(term, shape, inputs, weights[0], weights[1])
            passes.add(out, level_value(tree, shape.bandwidth, inputs, narrow), weights[1])
    passes.add(out, constant, weights[0])


@inlined
def share_group(
    reader: Reader, group: Group, request: Request, inputs: Inputs, scratches: Pair, out: Floats
) -> None:
    """Evaluate a group once for all versions that it cannot tell apart. `out` has a spare row."""
    count, spare = len(request.differences), out[-1]
    for version in range(count):
        differences, first = request.differences[version], 0
        while differences[first] & group.uses:
            first += 1
        if first < version:
            continue
        own = from_row(inputs, inputs.start + version * request.stride)
        passes.fill(spare, 0.0)
        add_group(reader, group, request.level[version, group.number], own, scratches, spare)
        for other in range(version, count):
            if not differences[other] & group.uses:
                passes.add(out[other], 1.0, spare)


@entry
def add_terms(
    reader: Reader,
    request: Request,
    inputs: Inputs,
    scratches: Pair,
    sums: Floats,
    out: Doubles,
) -> None:
    """Fill `out`, versions x draws x rows, for as many rows as `sums` has room for."""
    for draw in range(out.shape[1]):
        for version in range(len(out)):
            passes.fill(sums[version], 0.0)
        for number in range(len(reader.terms)):
            term = reader.terms[number]
            survey_trees(reader, draw, number, request)
            for first in range(term.first, term.last):
                group = Group(draw, number, first, reader.uses[first])
                if group.uses == DONE:
                    continue
                if group.uses or not request.relative:
                    share_group(reader, group, request, inputs, scratches, sums)
                for index in range(first, term.last):
                    if reader.uses[index] == group.uses:
                        reader.uses[index] = DONE
        for version in range(len(out)):
            finish(sums[version], request, out[version, draw, inputs.start :][: sums.shape[1]])


@kernel
def finish(sums: Floats, request: Request, out: Doubles) -> None:
    for i in range(len(out)):
        out[i] = request.centre + request.spread * np.float64(sums[i])
    if request.probit:
        passes.normal_shares(out)
