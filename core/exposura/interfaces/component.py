"""What the five interfaces share."""

from collections.abc import Collection
from typing import ClassVar

from ..context import Context
from ..errors import InputError
from ..study import Study
from ..study.survey import DESIGNS


class Component:
    """A frozen attrs class that holds settings and validates them when it is built.

    Attributes:
        name: What users call it in `use = ...`; unique among components of its kind.
        outcome_kinds, exposure_kinds: The kinds of column that it accepts.
        designs: Which of a study's "weights" and "cluster" it honours. The rest are refused.
    """

    kind: ClassVar[str]
    name: ClassVar[str] = "unnamed"
    outcome_kinds: ClassVar[Collection[str]] = ("continuous", "binary")
    exposure_kinds: ClassVar[Collection[str]] = ("continuous", "binary", "categorical", "ordered")
    designs: ClassVar[Collection[str]] = DESIGNS

    def check(self, study: Study) -> None:
        """Raise an `InputError` if the settings do not suit the study. Runs before any fitting."""

    def memory(self, study: Study, context: Context) -> float:
        """Roughly the bytes that its fits to all members take, so that too many are refused."""
        return 0


def check_kinds(component: Component | type[Component], study: Study) -> None:
    """Refuse a study whose columns are of kinds that the component does not accept."""
    roles = [("outcome", study.outcome, component.outcome_kinds)]
    roles += [("exposure", name, component.exposure_kinds) for name in study.exposures]
    for role, name, accepted in roles:
        if (kind := study.columns[name].kind) not in accepted:
            raise InputError(
                f"The {component.kind} {component.name!r} takes {' or '.join(accepted)} {role}s, "
                f"but {name!r} is {kind}."
            )
