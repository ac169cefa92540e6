"""The one hook through which plugins register their components."""

from collections.abc import Iterable

import pluggy

from .interfaces import Component

PROJECT = "exposura"
hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


@hookspec
def exposura_components() -> Iterable[type[Component]]:  # type: ignore[empty-body]
    """The classes that this plugin adds, each a subclass of one of the five interfaces."""
