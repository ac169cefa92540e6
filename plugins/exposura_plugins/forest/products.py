"""Tree models in the separated form that makes curves and importance cheap."""

from collections.abc import Callable, Collection, Sequence

import attrs
import numpy as np
import pandas as pd
from scipy.special import ndtr

import exposura as ex

from .kernels import layout
from .kernels.layout import Doubles, Floats
from .kernels.prediction import Reader
from .kernels.products import write_factors
from .sampler import Form


@attrs.frozen(eq=False)
class ForestProducts(ex.Products):
    """Only for models whose terms have no `multiplier`."""

    form: Form
    reader: Reader
    exposures: Collection[str]
    mains: bool = True

    @property
    def linear(self) -> bool:
        return not self.form.probit

    def mean(self, total: Doubles) -> Doubles:
        linear = self.form.centre + self.form.spread * total.astype(float)
        return linear if self.linear else ndtr(linear, out=linear)

    @property
    def modifiers(self) -> Sequence[str | None] | None:
        owners: list[str | None] = [None, None]
        for term in self.form.encoding.terms:
            sides = {name in self.exposures for name in term.columns}
            if (
                len(sides) > 1
                or term.wave
                and (term.wave.column in self.exposures or False in sides)
            ):
                return None
            owners += [term.wave.column] * term.trees if term.wave else []
        return owners

    def interactions(self) -> "ForestProducts":
        return attrs.evolve(self, mains=False)

    def exposure_factors(self, rows: pd.DataFrame) -> Callable[[int], Floats]:
        return self._factors(rows, 0)

    def covariate_factors(self, rows: pd.DataFrame) -> Callable[[int], Floats]:
        return self._factors(rows, 1)

    def _factors(self, rows: pd.DataFrame, side: int) -> Callable[[int], Floats]:
        inputs, owners = self.form.encoding.encode(rows), self.modifiers
        others = [(name in self.exposures) == bool(side) for name in self.form.encoding.rulers]
        inputs.cuts[others] = layout.NONE

        def factors(draw: int) -> Floats:
            reader = self.reader._replace(tree=self.reader.tree.copy())  # threads share the rest
            leaves = (reader.stored.sizes[draw].sum() + reader.terms["last"][-1]) // 2
            most = len(owners) if owners else 2 + leaves
            out = np.empty((most, inputs.multipliers.shape[1]), np.float32)
            count = write_factors(
                reader, draw, side, self.mains, inputs, layout.new_scratch(inputs, len(rows)), out
            )
            return out[:count, : len(rows)]

        return factors
