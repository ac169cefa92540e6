"""Finding the installed components, and building one from its name and settings."""

import functools
import inspect
from collections.abc import Iterable, Mapping
from importlib.metadata import EntryPoint, entry_points
from typing import Any

import attrs
import pluggy

from . import hookspecs
from .errors import InputError, listing, require_known
from .interfaces import KINDS, Component


@attrs.frozen
class Entry:
    component: type[Component]
    plugin: str


class Registry:
    """The components of some entry points. A plugin that fails or clashes is listed in `problems`.

    pluggy's own loader would stop at the first broken import and skip a repeated name in silence.
    """

    def __init__(self, points: Iterable[EntryPoint]) -> None:
        self.entries: dict[str, dict[str, Entry]] = {kind: {} for kind in KINDS}
        self.problems: list[str] = []
        self._manager = pluggy.PluginManager(hookspecs.PROJECT)
        self._manager.add_hookspecs(hookspecs)
        # Installing a package must not change what a name that ships with exposura means.
        for point in sorted(points, key=lambda p: (_package(p) != "exposura", _package(p), p.name)):
            plugin = f"{_package(point)}:{point.name}"
            try:
                for component in self._components_of(point, plugin):
                    self._add(component, plugin)
            except (Exception, SystemExit) as error:
                self.problems.append(f"Plugin {plugin} failed: {type(error).__name__}: {error}")

    def _components_of(self, point: EntryPoint, plugin: str) -> Iterable[type[Component]]:
        others = self._manager.get_plugins()
        self._manager.register(point.load(), plugin)
        answers = self._manager.subset_hook_caller("exposura_components", others)()
        if not answers:
            raise TypeError("it has no `exposura_components` hook marked with `exposura.hookimpl`")
        return list(answers[0])

    def _add(self, component: type[Component], plugin: str) -> None:
        if not inspect.isclass(component) or not issubclass(component, tuple(KINDS.values())):
            problem = f"gave {component!r}, which is not a subclass of one of the five interfaces"
        elif inspect.isabstract(component) or component.name == Component.name:
            problem = f"gave {component.__name__}, which lacks a `name` or an abstract method"
        elif first := self.entries[component.kind].get(component.name):
            problem = (
                f"repeats the {component.kind} {component.name!r}; that of {first.plugin} is used"
            )
        else:
            self.entries[component.kind][component.name] = Entry(component, plugin)
            return
        self.problems.append(f"Plugin {plugin} {problem}.")

    def find(self, kind: str, name: str) -> type[Component]:
        try:
            require_known([name], sorted(self.entries[kind]), kind)
        except InputError as error:
            raise InputError(" ".join([str(error), *self.problems])) from None
        return self.entries[kind][name].component


def _package(point: EntryPoint) -> str:
    return point.dist.name if point.dist else "unknown"


@functools.cache
def installed() -> Registry:
    return Registry(entry_points(group=hookspecs.PROJECT))


def build(kind: str, given: Any) -> Any:
    """A component from itself, its class, its registered name, or `{"use": name, **settings}`."""
    if isinstance(given, KINDS[kind]):
        return given
    if inspect.isclass(given) and issubclass(given, KINDS[kind]):
        return given()
    if kind == "learner" and hasattr(given, "fit") and hasattr(given, "get_params"):
        given = {"use": "scikit_learn", "estimator": given}
    settings = {"use": given} if isinstance(given, str) else given
    if not isinstance(settings, Mapping) or not isinstance(settings.get("use"), str):
        raise InputError(
            f"Expected a {kind}, its name, or a table that names it with `use`; not {given!r}. "
            f"The names are: {listing(sorted(installed().entries[kind]))}."
        )
    settings = dict(settings)
    component = installed().find(kind, settings.pop("use"))
    return call(component, settings, f"the {kind} {component.name!r}")


def component_field(kind: str) -> Any:
    """An optional setting that holds a component, given in any way that `build` takes."""
    return attrs.field(
        default=None, converter=lambda given: None if given is None else build(kind, given)
    )


def call(function: Any, settings: Mapping[str, Any], what: str, **given: Any) -> Any:
    """Call a function with settings from a user, naming any that are unknown, absent or bad."""
    parameters = {
        name: parameter
        for name, parameter in inspect.signature(function).parameters.items()
        if name not in given
    }
    require_known(settings, parameters, f"setting of {what}:")
    if absent := [n for n, p in parameters.items() if p.default is p.empty and n not in settings]:
        raise InputError(f"Give {what} a value for {listing(absent)}.")
    try:
        return function(**given, **settings)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(
            f"Bad setting of {what}: {error.args[0] if error.args else error}"
        ) from error
