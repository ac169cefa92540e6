"""What is saved of a study: its outline, and a digest that its data is recognised by."""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import InputError
from ..study import Study, read_table
from ..study.percentiles import Percentiles
from ..study.study import NOWHERE

KEPT = (
    *("outcome", "exposures", "covariates", "labels", "settings", "columns", "indicators"),
    *("event", "design", "prevalence", "survey", "to_impute", "censored", "notes", "expected"),
)
STEPS = 1 << 24  # of a column's range: with single precision, this survives a trip through text


def digest(study: Study) -> str:
    """Of the values that are used, in their order. The index and other columns do not count."""
    if not len(study):
        return vars(study).get("digest", "")
    total = hashlib.sha256()
    for name, values in study.table.items():
        if isinstance(values.dtype, pd.CategoricalDtype):
            about, codes = list(map(str, values.cat.categories)), values.cat.codes.to_numpy()
        else:
            numbers = values.to_numpy(float)
            low, high = np.nanmin(numbers), np.nanmax(numbers)
            about = [np.nan_to_num(numbers + 0).astype("<f4").tobytes().hex()]
            codes = np.nan_to_num(((numbers - low) * (STEPS / (high - low or 1))).round(), nan=-1)
        total.update("\n".join([str(name), *about]).encode() + codes.astype("<i4").tobytes())
    return total.hexdigest()


def outline(study: Study) -> dict[str, Any]:
    own = {name: getattr(study, name) for name in KEPT}
    return own | {"table": study.table.iloc[:0].reset_index(drop=True)}


def from_outline(saved: dict[str, Any], digest: str = "") -> Study:
    """A study without rows, which can still type new ones."""
    study = Study.__new__(Study)
    percentiles = Percentiles(saved["table"], np.zeros(0))
    vars(study).update(saved, percentiles=percentiles, _source=NOWHERE, digest=digest)
    return study


def reattach(saved: Study, data: pd.DataFrame | Study | str | Path) -> Study:
    """The study that was fitted, from its data."""
    table = read_table(data) if isinstance(data, str | Path) else data
    try:
        study = table if isinstance(table, Study) else Study(table, **saved.settings)
    except InputError as error:
        raise InputError(f"This is not the data that was fitted: {error}") from None
    if digest(study) != digest(saved) or _roles(study) != _roles(saved):
        raise InputError(
            "This is not the data that was fitted: its values, the order of its rows or the roles "
            "of its columns differ. Without `data` the fit still predicts for any rows."
        )
    return study


def _roles(study: Study) -> tuple[Any, ...]:
    return study.outcome, study.exposures, study.design, study.prevalence, study.to_impute
