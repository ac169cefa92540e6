"""Marking the fitted pieces that may be written to a file."""

from typing import TypeVar

Kind = TypeVar("Kind", bound=type)
SAVABLE: set[type] = set()


def savable(kind: Kind) -> Kind:
    """Let an attrs class or NamedTuple be saved, field by field. It must hold no one's rows.

    Fields may be numbers, text, arrays, containers of these, components and other savable classes.
    A `Study` among them is not written, but replaced on loading. The class may define:

    - `for_saving(self)`: what to write in its place;
    - `loaded(self, study)`: what to use in its place after loading;
    - `state_version`, 1 by default, and the classmethod `migrate(fields, version)`, which takes
      the fields of an earlier version to today's.
    """
    SAVABLE.add(kind)
    return kind
