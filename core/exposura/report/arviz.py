"""A result's draws in the layout that ArviZ reads."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..errors import InputError, require_package
from ..estimates import Estimate, Findings


def to_arviz(findings: Mapping[str, Findings]) -> Any:
    xarray, variables = require_package("xarray", "arviz", "`to_arviz`"), {}
    drawn = {name: [e for e in found.estimates if e.draws] for name, found in findings.items()}
    if not (shapes := [_chains(one).shape for own in drawn.values() for one in own]):
        raise InputError("This result has no estimate with draws.")
    for name, estimates in drawn.items():
        if own := [one for one in estimates if _chains(one).shape == shapes[0]]:
            axes = {"chain": range(shapes[0][0]), "draw": range(shapes[0][1])}
            titles, values = list(map(_title, own)), np.stack(list(map(_chains, own)), axis=-1)
            coordinates = {**axes, f"{name}_row": titles}
            variables[name] = xarray.DataArray(values, coordinates, list(coordinates))
    return xarray.Dataset(variables)


def _chains(estimate: Estimate) -> np.ndarray:
    """Each member's chains after the last one's, without a point fit."""
    assert (draws := estimate.draws) is not None
    values = draws.resampled[..., int(draws.point_first) :]
    return values.reshape(len(values) * (draws.chains or 1), -1)


def _title(one: Estimate) -> str:
    sides = " vs ".join(filter(None, [one.intervention, one.reference]))
    return ", ".join(filter(None, [one.subgroup, one.variable, sides, one.scale]))
