"""The pieces that a tree model is declared from."""

from collections.abc import Callable

import attrs
import pandas as pd
from attrs.validators import ge, gt, lt, optional
from numpy.typing import ArrayLike

import exposura as ex


@ex.savable
@attrs.frozen
class Wave:
    """Gives each tree of a term its own random function of one column as a multiplier.

    For a numeric column that is sqrt(2) cos(frequency * z + phase) less its mean, where z is the
    column's normal score: the term is then a centred Gaussian process in z with a
    squared-exponential kernel. Its length scale is learnt; the square has an exponential prior with
    the mean `length ** 2`. For a column with levels, or with two values, the multiplier is +1 on a
    random subset of them and -1 on the rest.
    """

    column: str
    length: float = attrs.field(default=1.0, validator=gt(0))


@ex.savable
@attrs.frozen
class Term:
    """One part of a tree model: multiplier(row) x forest(columns).

    Args:
        columns: What the trees may split on.
        trees: How many trees the forest has.
        soft: Logistic gates with a bandwidth per tree, instead of hard cuts.
        multiplier: Gives a number for each row of a table, by which the whole forest is multiplied.
        wave: A further multiplier of each tree's own.
        scale: The prior SD of the forest, in SDs of the outcome or on the probit scale.
        learn_scale: Make `scale` the median of a half-Cauchy prior instead.
        largest_scale: Where that prior is cut off.
        sparse: Learn which columns matter, through a Dirichlet prior on choosing them.
        concentration: That prior's parameter for each column. By default it is learnt, which can
            shut a column out altogether; 1 never does, and mixes better.
        base, power: A node at depth d splits with prior probability base * (1 + d)^-power.
        bandwidth: The mean of the exponential prior on a soft tree's bandwidth, in normal scores.
        least_bandwidth: Added to that.
        proposals: Metropolis proposals per tree and sweep.
    """

    columns: tuple[str, ...] = attrs.field(converter=ex.settings.as_names)
    trees: int = attrs.field(default=50, validator=ge(1))
    soft: bool = False
    multiplier: Callable[[pd.DataFrame], ArrayLike] | None = None
    wave: Wave | None = None
    scale: float = attrs.field(default=1.5, validator=gt(0))
    learn_scale: bool = False
    largest_scale: float | None = attrs.field(default=None, validator=optional(gt(0)))
    sparse: bool = False
    concentration: float | None = attrs.field(default=None, validator=optional(gt(0)))
    base: float = attrs.field(default=0.95, validator=[gt(0), lt(1)])
    power: float = attrs.field(default=2.0, validator=ge(0))
    bandwidth: float = attrs.field(default=0.3, validator=gt(0))
    least_bandwidth: float = attrs.field(default=0.0, validator=ge(0))
    proposals: int = attrs.field(default=1, validator=ge(1))
