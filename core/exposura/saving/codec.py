"""Between objects and JSON with numbered arrays. Reading builds only classes that asked for it."""

import datetime
import functools
import importlib
import inspect
import math
import sys
from collections.abc import Mapping
from importlib.metadata import entry_points
from typing import Any

import attrs
import numpy as np
import pandas as pd

from ..hookspecs import PROJECT
from ..interfaces import Component
from ..interventions import Intervention
from ..state import SAVABLE
from ..study import Study


class Absent(Exception):
    """A piece cannot be written, or cannot be read here. It says which and why."""


def _allowed(named: Any) -> bool:
    if inspect.isfunction(named):
        return named.__annotations__.get("return") == "Figure"
    settings = inspect.isclass(named) and issubclass(named, Component | Intervention)
    return settings and attrs.has(named) or inspect.isclass(named) and named in SAVABLE


def _name(named: Any) -> str:
    if not _allowed(named) or "<" in named.__qualname__:
        raise Absent(f"{named.__qualname__} offers no state to save")
    return f"{named.__module__}:{named.__qualname__}"


@functools.cache
def _packages() -> set[str]:
    return {PROJECT, *(point.module.partition(".")[0] for point in entry_points(group=PROJECT))}


def _find(name: str) -> Any:
    """A file can have only exposura and its plugins imported."""
    module, _, inner = name.partition(":")
    try:
        if module.partition(".")[0] in _packages() and "__main__" not in module:
            importlib.import_module(module)
        named = functools.reduce(getattr, inner.split("."), sys.modules[module])
    except (ImportError, KeyError, AttributeError):
        named = None
    if not _allowed(named):
        raise Absent(f"{name} is not installed here")
    return named


@attrs.define
class Writer:
    """Tables with rows are written only through `table`, unless `rows` allows them anywhere."""

    rows: bool = False
    arrays: list[np.ndarray] = attrs.Factory(list)

    def attempt(self, value: Any) -> Any:
        """The value, or why it is absent."""
        before = len(self.arrays)
        try:
            return self.write(value)
        except Absent as reason:
            del self.arrays[before:]
            return {"absent": str(reason)}

    def write(self, value: Any) -> Any:
        value = value.item() if isinstance(value, np.generic) else value
        value = value.for_saving() if hasattr(type(value), "for_saving") else value
        match value:
            case float() if not math.isfinite(value):
                return {"float": repr(value)}
            case None | bool() | int() | float() | str():
                return value
            case np.ndarray() if not value.dtype.hasobject:
                self.arrays.append(value)
                return {"array": len(self.arrays) - 1}
            case pd.Interval():
                return {"interval": self.write([value.left, value.right, value.closed])}
            case datetime.datetime() | pd.Timedelta():
                return {"time" if isinstance(value, datetime.date) else "span": value.isoformat()}
            case datetime.date():
                return {"date": value.isoformat()}
            case pd.Period():
                return {"period": [str(value), value.freqstr]}
            case Study():
                return {"study": None}
            case pd.DataFrame() if self.rows or not len(value):
                return self.table(value)
            case pd.DataFrame():
                raise Absent("it holds a table of rows")
            case functools.partial():
                return {"partial": self.write([value.func, value.args, value.keywords])}
            case _ if inspect.isfunction(value):
                return {"function": _name(value)}
            case _ if attrs.has(type(value)) or hasattr(value, "_fields"):
                return self._object(value)
            case list():
                return [self.write(part) for part in value]
            case tuple() | frozenset():
                return {type(value).__name__: [self.write(part) for part in value]}
            case Mapping():
                return {"dict": [self.write(list(pair)) for pair in value.items()]}
        raise Absent(f"{type(value).__qualname__} offers no state to save")

    def _object(self, value: Any) -> dict[str, Any]:
        name, kind = _name(type(value)), type(value)
        names = (
            {field.alias: field.name for field in attrs.fields(kind) if field.init}
            if attrs.has(kind)
            else {field: field for field in kind._fields}
        )
        fields = {alias: self.write(getattr(value, own)) for alias, own in names.items()}
        return {"class": name, "version": getattr(kind, "state_version", 1), "fields": fields}

    def table(self, table: pd.DataFrame) -> dict[str, Any]:
        columns = [[self.write(name), self._column(values)] for name, values in table.items()]
        plain = table.index.equals(pd.RangeIndex(len(table)))
        index = None if plain else self._column(table.index.to_flat_index().to_series())
        return {"table": columns, "index": index}

    def _column(self, values: pd.Series) -> Any:
        if isinstance(values.dtype, np.dtype) and not values.dtype.hasobject:
            return self.write(values.to_numpy())
        levelled = isinstance(values.dtype, pd.CategoricalDtype)
        codes, seen = (values.cat.codes, values.cat.categories) if levelled else values.factorize()
        written = map(self.attempt, seen)
        plain = [
            str(v) if isinstance(w, dict) and "absent" in w else w
            for v, w in zip(seen, written, strict=True)
        ]
        about = {"ordered": bool(values.cat.ordered)} if levelled else {}
        return {"codes": self.write(np.asarray(codes)), "values": plain, **about}


@attrs.frozen
class Reader:
    """`study` takes the place of any that a piece held."""

    arrays: Mapping[str, np.ndarray]
    study: Study | None = None

    def attempt(self, tree: Any) -> Any:
        """The value, or an `Absent`."""
        try:
            return self.read(tree)
        except Absent as reason:
            return reason

    def read(self, tree: Any) -> Any:
        match tree:
            case list():
                return [self.read(part) for part in tree]
            case {"absent": reason}:
                raise Absent(reason)
            case {"float": word}:
                return float(word)
            case {"array": number}:
                return self.arrays[str(number)]
            case {"interval": parts}:
                return pd.Interval(*self.read(parts))
            case {"time": words}:
                return pd.Timestamp(words)
            case {"span": words}:
                return pd.Timedelta(words)
            case {"date": words}:
                return datetime.date.fromisoformat(words)
            case {"period": [words, step]}:
                return pd.Period(words, step)
            case {"study": None}:
                return self.study
            case {"tuple": parts}:
                return tuple(self.read(parts))
            case {"frozenset": parts}:
                return frozenset(self.read(parts))
            case {"dict": pairs}:
                return dict(self.read(pairs))
            case {"function": name}:
                return _find(name)
            case {"partial": parts}:
                function, arguments, keywords = self.read(parts)
                return functools.partial(function, *arguments, **keywords)
            case {"class": name, "version": version, "fields": fields}:
                return self._object(_find(name), version, fields)
            case {"table": columns, "index": index}:
                table = pd.DataFrame({self.read(name): self.read(own) for name, own in columns})
                return table if index is None else table.set_axis(pd.Index(self.read(index)))
            case {"codes": codes, "values": values, "ordered": ordered}:
                return pd.Categorical.from_codes(self.read(codes), self.read(values), ordered)
            case {"codes": codes, "values": values}:
                known = pd.Series(self.read(values))
                return known.reindex(self.read(codes)).reset_index(drop=True)
            case dict():
                raise Absent(f"its entry {next(iter(tree), '')!r} is of an unknown kind")
        return tree

    def _object(self, kind: Any, version: int, trees: Mapping[str, Any]) -> Any:
        if not inspect.isclass(kind) or version > getattr(kind, "state_version", 1):
            raise Absent(f"{kind.__qualname__} was saved by a newer version of its package")
        fields = {name: self.read(tree) for name, tree in trees.items()}
        made: Any = kind
        if version < getattr(kind, "state_version", 1):
            fields = made.migrate(fields, version)
        try:
            value = made(**fields)
            return value.loaded(self.study) if hasattr(kind, "loaded") else value
        except (TypeError, ValueError) as error:
            raise Absent(f"{kind.__qualname__} cannot be rebuilt: {error}") from None
