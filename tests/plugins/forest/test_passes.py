"""Each compiled pass against the same arithmetic in float64."""

import numpy as np
import pandas as pd
import pytest
from numba import njit
from scipy import stats
from scipy.special import expit, ndtr

from exposura_plugins.forest import Ruler
from exposura_plugins.forest.kernels import likelihood, masks, passes

ROWS = 20_011  # several blocks, and not a multiple of any vector width
RNG = np.random.default_rng(0)
A, B, C = RNG.normal(0.3, 1, (3, ROWS)).astype(np.float32)
a, b, c = (values.astype(float) for values in (A, B, C))
BINS, MEMBERS = RNG.integers(0, 256, ROWS, np.uint8), RNG.integers(2, 8, ROWS, np.uint8)


def compiled(kernel):
    return njit(lambda *arguments: kernel(*arguments))


def close(expected, error=2e-5):
    return pytest.approx(expected, rel=1e-5, abs=error)


@pytest.mark.parametrize("bandwidth", [1e-4, 0.1, 5.0])
def test_soft_split(bandwidth):
    left, right = np.empty((2, ROWS), np.float32)
    compiled(passes.soft_split)(A, 0.25, bandwidth, B, left, right)
    gate = expit((0.25 - a) / bandwidth)
    assert left == close(b * gate) and right == close(b * (1 - gate))


def test_hard_split():
    left, right = np.empty((2, ROWS), np.float32)
    compiled(passes.hard_split)(BINS, 200, B, left, right)
    assert left == close(b * (BINS <= 200)) and right == close(b * (BINS > 200))


def test_cosine():
    out = np.empty(ROWS, np.float32)
    compiled(passes.cosine)(A, -7.0, 2.0, 0.1, B, out)
    assert out == close(b * np.sqrt(2) * (np.cos(2 - 7 * a) - 0.1), 5e-5)


def test_subsets_agree_and_are_all_equally_likely():
    sides, signs, within = (
        np.empty(ROWS, np.uint8),
        np.empty(ROWS, np.float32),
        compiled(passes.in_subset),
    )
    compiled(passes.subset_sides)(BINS, 0xDEADBEEF, sides)
    compiled(passes.signs)(BINS, 0xDEADBEEF, B, signs)
    inside = np.array([within(0xDEADBEEF, level) for level in range(256)])[BINS]
    assert np.array_equal(sides, ~inside) and np.array_equal(signs, np.where(inside, B, -B))
    keys, levels = RNG.integers(2**32, size=8000).tolist(), (0, 1, 32, 255)
    patterns = [sum(within(key, level) << k for k, level in enumerate(levels)) for key in keys]
    assert stats.chisquare(np.bincount(patterns, minlength=16)).pvalue > 1e-3


def test_sums_and_products():
    assert compiled(passes.dot)(A, B) == close(a @ b)
    assert compiled(passes.dot_two)(A, B, C) == close((a @ c, b @ c))
    assert compiled(passes.pair_products)(A, B, C) == close((a @ a, a @ b, b @ b, a @ c, b @ c))
    out = np.empty(ROWS, np.float32)
    compiled(passes.sum_of)(A, B, out)
    compiled(passes.add)(out, 2.0, C)
    compiled(passes.add_two)(out, 3.0, A, -1.0, B)
    assert out == close(4 * a + 2 * c)


def test_a_long_sum_keeps_its_precision():
    values = np.full(4_000_000, 0.1, np.float32)
    assert compiled(passes.dot)(values, values) == close(len(values) * float(values[0]) ** 2)


@pytest.mark.parametrize("multiplier", [None, B])
def test_masked_passes(multiplier):
    m, residual = (np.ones(ROWS) if multiplier is None else b), A.copy()
    totals = compiled(masks.leaf_totals)(MEMBERS, (2, 7, 7), A, multiplier)
    assert totals == close(np.bincount(MEMBERS, a * m)[[2, 7, 7]])
    left = (MEMBERS == 5) & (BINS <= 130)
    sums = compiled(masks.left_totals)(MEMBERS, 5, BINS, 130, A, multiplier)
    assert sums == close(((a * m)[left].sum(), (m * m)[left].sum()))
    compiled(masks.shift_leaves)(MEMBERS, (2, 4, 4), (1.0, -2.0, -2.0), residual, multiplier)
    assert residual == close(a - m * ((MEMBERS == 2) - 2.0 * (MEMBERS == 4)))


@pytest.mark.parametrize("was_split", [False, True])
@pytest.mark.parametrize("splits", [False, True])
def test_relabel(was_split, splits):
    members = MEMBERS.copy()
    compiled(masks.relabel)(members, 3, was_split, BINS, 99, splits)
    moved = np.isin(MEMBERS, [6, 7] if was_split else [3])
    assert np.array_equal(members, np.where(moved, 6 + (BINS > 99) if splits else 3, MEMBERS))


@pytest.mark.parametrize("bound", [-2.0, -0.1, 0.0, 1.0, 8.0])
def test_truncated_normal(bound):
    draw, rng = compiled(likelihood.normal_above), np.random.default_rng(0)
    values = [draw(bound, rng) for _ in range(5000)]
    assert stats.kstest(values, stats.truncnorm(bound, np.inf).cdf).pvalue > 1e-3


def test_the_normal_distribution_is_exact_in_both_tails():
    scores = np.r_[np.linspace(-36, 9, 2001), -1e9, 1e9]
    shares = scores.copy()
    passes.normal_shares(shares)
    assert shares == pytest.approx(ndtr(scores), rel=1e-7, abs=1e-290)
    assert (np.diff(shares[:-2]) >= 0).all()


@pytest.mark.parametrize("distinct", [1, 2, 3, 200, 5000])
def test_a_ruler_measures_as_numpy_would(distinct):
    seen = np.random.default_rng(0).normal(size=distinct)
    ruler, values = Ruler.of(pd.Series(seen)), np.r_[seen, np.linspace(-9, 9, 999)]
    scores, bins = ruler.measure(values := np.r_[values, ruler.cuts])
    assert scores == pytest.approx(np.interp(values, ruler.knots, ruler.scores), abs=1e-12)
    assert np.array_equal(bins, ruler.cuts.searchsorted(values))
