"""Updates of what a term's trees share: leaf scale, length scale and column preferences."""

import math

import numpy as np
from numpy.random import Generator

from . import passes
from .clusters import whiten
from .compiling import kernel
from .layout import ROOT, Doubles, Fitted, Floats, Forest, Record, Scratch
from .moves import accepts, list_leaves

STEPS = 4  # of each scalar random walk; they cost nothing beside a pass over the rows


@kernel
def scale_prior(term: Record, scale: float) -> float:
    """Half-Cauchy, up to the largest scale allowed."""
    if scale > term.largest_scale:
        return -np.inf
    return -np.log1p((scale / term.typical_scale) ** 2)


@kernel
def normal_odds(count: int, squares: float, scale: float, step: float) -> float:
    """The change in the log density of `count` normal values when log(scale) moves by `step`."""
    return -count * step - 0.5 * squares / scale**2 * np.expm1(-2 * step)


@kernel
def update_scale(forest: Forest, term: Record, scratch: Scratch, rng: Generator) -> None:
    count, squares = 0, 0.0
    for index in range(term.first, term.last):
        for slot in range(list_leaves(forest.trees[index], scratch.leaves)):
            count += 1
            squares += np.float64(forest.trees[index, scratch.leaves[slot].node].value) ** 2
    for _ in range(STEPS):
        step = 1.7 * rng.standard_normal() / np.sqrt(count)
        prior = step + scale_prior(term, term.scale * np.exp(step)) - scale_prior(term, term.scale)
        if accepts(prior + normal_odds(count, squares, term.scale, step), rng):
            term.scale *= np.exp(step)


@kernel
def rescale(
    forest: Forest, term: Record, fit: Floats, fitted: Fitted, scratch: Scratch, rng: Generator
) -> None:
    """Multiply the scale and every leaf by one factor, proposed from the likelihood.

    Given its leaves a small scale can only creep; this lets an unneeded term shrink and regrow.
    """
    residual, white = fitted.residual, fitted.whitening.out
    if len(white):
        whiten(fit, fitted.whitening, 0)
        whiten(residual, fitted.whitening, 1)
    own, left = (white[0], white[1]) if len(white) else (fit, residual)
    square, product = passes.dot_two(own, left, own)
    if square <= 0:
        return
    factor = 1 + product / square + np.sqrt(forest.noise[0] / square) * rng.standard_normal()
    scale = term.scale * abs(factor)
    if not accepts(scale_prior(term, scale) - scale_prior(term, term.scale), rng):
        return
    term.scale = scale
    passes.add(residual, 1 - factor, fit)
    for i in range(fit.size):
        fit[i] *= np.float32(factor)
    for index in range(term.first, term.last):
        for slot in range(list_leaves(forest.trees[index], scratch.leaves)):
            forest.trees[index, scratch.leaves[slot].node].value *= factor


@kernel
def update_length(forest: Forest, term: Record, rng: Generator) -> None:
    """Frequencies are N(0, 1 / length²), and length² is exponential with mean typical_length²."""
    count, squares = term.last - term.first, 0.0
    for index in range(term.first, term.last):
        squares += np.float64(forest.shapes[index].frequency) ** 2
    for _ in range(STEPS):
        step = 1.7 * rng.standard_normal() / np.sqrt(count)
        prior = 2 * step - (term.length / term.typical_length) ** 2 * np.expm1(2 * step)
        if accepts(prior + normal_odds(count, squares, 1 / term.length, -step), rng):
            term.length *= np.exp(step)


@kernel
def count_splits(forest: Forest, term: Record, scratch: Scratch) -> None:
    tally = scratch.tally
    for column in range(len(tally)):
        tally[column] = 0
    for index in range(term.first, term.last):
        for slot in range(list_leaves(forest.trees[index], scratch.leaves)):
            node = scratch.leaves[slot].node
            while node > ROOT and not node & 1:  # each split is reached from its leftmost leaf
                node >>= 1
                tally[forest.trees[index, node].column] += 1


@kernel
def concentration_density(each: float, tally: Doubles, columns: int) -> float:
    """The log density of log(each), where each / (each + 1) is Beta(1/2, 1), given the splits."""
    splits, density = 0.0, 0.0
    for column in range(len(tally)):
        splits += tally[column]
        density += math.lgamma(each + tally[column]) - math.lgamma(each)
    density += math.lgamma(each * columns) - math.lgamma(each * columns + splits)
    return density + 0.5 * np.log(each) - 1.5 * np.log1p(each)


@kernel
def update_preferences(forest: Forest, index: int, scratch: Scratch, rng: Generator) -> None:
    """The Dirichlet sparsity prior: its concentration, then the probabilities given that."""
    term, allowed, tally, columns = forest.terms[index], forest.allowed[index], scratch.tally, 0
    for column in range(len(allowed)):
        columns += allowed[column]
    count_splits(forest, term, scratch)
    if term.learn_concentration:
        rival = term.concentration * np.exp(2 * rng.standard_normal())
        log_odds = concentration_density(rival, tally, columns)
        if accepts(log_odds - concentration_density(term.concentration, tally, columns), rng):
            term.concentration = rival
    largest = -np.inf
    for column in range(len(allowed)):  # gamma draws of a tiny shape underflow, so take their logs
        shape = term.concentration + tally[column]
        draw = np.log(rng.standard_gamma(shape + 1)) - rng.standard_exponential() / shape
        tally[column] = draw if allowed[column] else -np.inf
        largest = max(largest, tally[column])
    total = 0.0
    for column in range(len(allowed)):
        total += np.exp(tally[column] - largest)
        forest.preferences[index, column] = total
