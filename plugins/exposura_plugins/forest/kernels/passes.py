"""Passes over the rows, each written so that it compiles to vector instructions.

They work in float32 with masks in place of scatters and polynomials in place of `exp` and `cos`.
Sums are gathered in blocks, so that rounding does not grow with the number of rows.
"""

import numpy as np
from scipy.special import erfcx

from .compiling import kernel
from .layout import Bytes, Doubles, Floats

F = np.float32
BLOCK = 8192
DOUBLING, ONE = 1 << 23, 127 << 23  # in the bits of a float32
REACH = 20 * DOUBLING  # wider limits let products of gates go subnormal


def _tail_series() -> tuple[float, ...]:
    """Its coefficients from the highest power, by interpolation at Chebyshev's points."""

    def wanted(t: Doubles) -> Doubles:
        return np.log(erfcx(2 / t - 2) / t)

    fitted = np.polynomial.Chebyshev.interpolate(wanted, 13, domain=(1 / 14, 1))
    return tuple(map(float, fitted.convert(kind=np.polynomial.Polynomial).coef[::-1]))


TAIL = _tail_series()


@kernel
def exp2(steps: np.float32) -> np.float32:
    """2 ** (steps / DOUBLING). As an integer, `steps` has a float's exponent and fraction bits."""
    bits = np.int32(min(max(steps, F(-REACH)), F(REACH)))
    whole = np.int32(np.int32(bits & np.int32(-DOUBLING)) + np.int32(ONE)).view(np.float32)
    m = np.int32(np.int32(bits & np.int32(DOUBLING - 1)) | np.int32(ONE)).view(np.float32)
    tail = F(0.16661314) + m * (F(-0.00212516) + m * F(0.01353417))
    return whole * (F(0.50996405) + m * (F(0.3120164) + m * tail))


@kernel
def cos_turns(turns: np.float32) -> np.float32:
    """cos(2 pi turns), as the sine of an angle within a quarter turn of zero."""
    angle = F(2 * np.pi) * (F(0.25) - abs(turns - np.floor(turns + F(0.5))))
    square = angle * angle
    tail = F(0.00830629) - square * F(0.00018363)
    return angle * (F(0.9999966) + square * (F(-0.16664824) + square * tail))


@kernel
def normal_shares(values: Doubles) -> None:
    """The normal distribution function, in place, to seven digits in either tail.

    The tail is t exp(polynomial(t) - z²), and exp(x) is exp(x / 1024) squared ten times.
    """
    for i in range(values.size):
        z = min(abs(values[i]) * np.sqrt(0.5), 26.0)
        t, series, power = 1 / (1 + z / 2), 0.0, 1.0
        for coefficient in TAIL:
            series = series * t + coefficient
        for order in range(12, 0, -1):
            power = 1 + power * ((series - z * z) / 1024) * (1 / order)
        for _ in range(10):
            power *= power
        values[i] = t * power / 2 if values[i] < 0 else 1 - t * power / 2


@kernel
def in_subset(subset: int, level: int) -> bool:
    """Whether a level is in the subset that a 32-bit key stands for.

    The keys give every subset of up to 32 levels equally often, and scrambled ones beyond that.
    """
    multiple = np.uint32(np.uint32(level >> 5) * np.uint32(0x9E3779B2) + np.uint32(1))
    word = np.uint32(np.uint32(subset) * multiple)
    word = np.uint32(word ^ (word >> np.uint32(16)))
    return bool(np.uint32(word >> np.uint32(level & 31)) & np.uint32(1))


@kernel
def subset_sides(levels: Bytes, subset: int, sides: Bytes) -> None:
    """Recode levels as 0 inside the subset and 1 outside, so that a cut at 0 divides them."""
    for i in range(levels.size):
        sides[i] = 0 if in_subset(subset, levels[i]) else 1


@kernel
def soft_split(
    scores: Floats, cut: float, bandwidth: float, parent: Floats, left: Floats, right: Floats
) -> None:
    slope = F(DOUBLING / np.log(2) / bandwidth)
    start = F(-cut * slope)
    for i in range(parent.size):
        weight = parent[i]
        share = weight / (F(1) + exp2(scores[i] * slope + start))
        left[i] = share
        right[i] = weight - share


@kernel
def hard_split(bins: Bytes, cut: int, parent: Floats, left: Floats, right: Floats) -> None:
    last = np.uint8(cut)
    for i in range(parent.size):
        weight = parent[i]
        share = weight if bins[i] <= last else F(0)
        left[i] = share
        right[i] = weight - share


@kernel
def cosine(
    scores: Floats, frequency: float, phase: float, centre: float, base: Floats, out: Floats
) -> None:
    """base * sqrt(2) * (cos(frequency * score + phase) - centre)."""
    rate, start, level = F(frequency / (2 * np.pi)), F(phase / (2 * np.pi)), F(centre)
    for i in range(out.size):
        out[i] = base[i] * F(np.sqrt(2)) * (cos_turns(rate * scores[i] + start) - level)


@kernel
def signs(levels: Bytes, subset: int, base: Floats, out: Floats) -> None:
    for i in range(out.size):
        out[i] = base[i] if in_subset(subset, levels[i]) else -base[i]


@kernel
def fill(out: Floats, value: float) -> None:
    for i in range(out.size):
        out[i] = F(value)


@kernel
def copy(source: Floats, out: Floats) -> None:
    for i in range(out.size):
        out[i] = source[i]


@kernel
def add(out: Floats, scale: float, values: Floats) -> None:
    for i in range(out.size):
        out[i] += F(scale) * values[i]


@kernel
def add_two(out: Floats, scale: float, values: Floats, other_scale: float, others: Floats) -> None:
    for i in range(out.size):
        out[i] += F(scale) * values[i] + F(other_scale) * others[i]


@kernel
def block(start: int, size: int) -> range:
    """Unsigned positions, which spare each access the test for a negative index."""
    return range(np.uint64(start), np.uint64(min(start + BLOCK, size)))


@kernel
def dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for start in range(0, first.size, BLOCK):
        part = F(0)
        for i in block(start, first.size):
            part += first[i] * second[i]
        total += float(part)
    return total


@kernel
def dot_two(first: Floats, second: Floats, shared: Floats) -> tuple[float, float]:
    one, two = 0.0, 0.0
    for start in range(0, first.size, BLOCK):
        a, b = F(0), F(0)
        for i in block(start, first.size):
            a += first[i] * shared[i]
            b += second[i] * shared[i]
        one, two = one + float(a), two + float(b)
    return one, two


@kernel
def pair_products(first: Floats, second: Floats, residual: Floats) -> tuple[float, ...]:
    """first², first * second, second², first * residual and second * residual, each summed."""
    aa, ab, bb, ar, br = 0.0, 0.0, 0.0, 0.0, 0.0
    for start in range(0, first.size, BLOCK):
        p, q, r, s, t = F(0), F(0), F(0), F(0), F(0)
        for i in block(start, first.size):
            a, b = first[i], second[i]
            p, q, r = p + a * a, q + a * b, r + b * b
            s, t = s + a * residual[i], t + b * residual[i]
        aa, ab, bb = aa + float(p), ab + float(q), bb + float(r)
        ar, br = ar + float(s), br + float(t)
    return aa, ab, bb, ar, br


@kernel
def sum_of(first: Floats, second: Floats, out: Floats) -> None:
    for i in range(out.size):
        out[i] = first[i] + second[i]
