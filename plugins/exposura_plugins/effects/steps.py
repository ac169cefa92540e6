"""Changing one exposure's level, with the others as observed or held."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import exposura as ex


def held(others: Any, study: ex.Study, name: str) -> dict[str, Any]:
    """The levels of the exposures besides one, from a setting: none, one for all, or a table."""
    if not isinstance(others, Mapping):
        others = {} if others is None else dict.fromkeys(study.exposures, others)
    return {other: level for other, level in others.items() if other != name}


class Step(NamedTuple):
    intervention: ex.Intervention
    reference: ex.Intervention
    words: dict[str, str]


def steps_of(study: ex.Study, names: Sequence[str], others: Any) -> Iterator[Step]:
    """Each level of each exposure against the level before."""
    ex.require_known(names, study.exposures, "exposure in `steps`:")
    for name in names:
        if not (levels := study.columns[name].targets):
            raise ex.InputError(f"{name!r} is continuous, so it has no `steps`.")
        rest = held(others, study, name)
        for low, high in itertools.pairwise(levels):
            words = {"variable": name, "intervention": ex.show(high), "reference": ex.show(low)}
            yield Step(ex.Set({name: high} | rest), ex.Set({name: low} | rest), words)
