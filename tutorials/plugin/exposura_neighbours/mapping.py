"""An exposure mapping."""

import attrs
import pandas as pd

import exposura as ex


@ex.savable  # it holds no one's rows, so a saved fit may hold it
@attrs.frozen
class Scales(ex.FittedMapping):
    quartiles: dict[str, list[float]]

    def transform(self, rows: pd.DataFrame) -> pd.DataFrame:
        parts = [(rows[n] - low) / (high - low or 1) for n, (low, high) in self.quartiles.items()]
        return pd.DataFrame({"burden": sum(parts) / len(parts)})


@attrs.frozen
class Burden(ex.ExposureMapping):
    """The mean of the exposures, each from 0 at its lower quartile to 1 at its upper."""

    name = "burden"
    exposure_kinds = ("continuous",)

    def fit(self, study: ex.Study, context: ex.Context) -> Scales:
        return Scales({n: [study.quantile(n, p) for p in (0.25, 0.75)] for n in study.exposures})
