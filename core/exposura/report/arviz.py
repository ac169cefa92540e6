"""A result's draws in the layout that ArviZ reads."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import InputError, require_package
from ..estimates import Estimate, Findings


def to_arviz(names: Sequence[str], findings: Sequence[Findings]) -> Any:
    xarray, groups = require_package("xarray", "arviz", "`to_arviz`"), dict[Any, dict[str, Any]]()
    for name, found in zip(names, findings, strict=True):
        for shape in dict.fromkeys(_chains(e).shape for e in found.estimates if e.draws):
            own = [e for e in found.estimates if e.draws and _chains(e).shape == shape]
            axes = {
                "chain": range(shape[0]),
                "draw": range(shape[1]),
                f"{name}_row": list(map(_title, own)),
            }
            values = np.stack(list(map(_chains, own)), axis=-1)
            groups.setdefault(shape, {})[name] = xarray.DataArray(values, axes, list(axes))
    if not groups:
        raise InputError("This result has no estimate with draws.")
    titles = ["posterior", *(f"posterior_{k}" for k in range(2, len(groups) + 1))]
    return xarray.DataTree.from_dict(
        {title: xarray.Dataset(own) for title, own in zip(titles, groups.values(), strict=True)}
    )


def _chains(estimate: Estimate) -> np.ndarray:
    """Each member's chains after the last one's, without a point fit."""
    assert (draws := estimate.draws) is not None
    values = draws.resampled[..., int(draws.point_first) :]
    return values.reshape(len(values) * (draws.chains or 1), -1)


def _title(one: Estimate) -> str:
    sides = " vs ".join(filter(None, [one.intervention, one.reference]))
    return ", ".join(filter(None, [one.subgroup, one.variable, sides, one.scale]))
