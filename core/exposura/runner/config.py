"""An analysis in a TOML file."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs

from .. import registry
from ..errors import InputError, require_known
from ..study import Study, read_table
from .analysis import Analysis
from .options import RunSettings

COMPONENT_KEYS = tuple(attrs.fields_dict(Analysis))
RUN_KEYS = tuple(attrs.fields_dict(RunSettings))


@attrs.frozen
class Config:
    """What a config file asks for. `analysis.run(study, **options)` does it."""

    study: Study
    analysis: Analysis
    options: Mapping[str, Any]
    data: Path


def read_config(path: str | Path) -> Config:
    """Read a config file and its data. Paths in it are relative to it."""
    path = Path(path)
    try:
        keys = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (tomllib.TOMLDecodeError, UnicodeError) as error:
        raise InputError(f"{path} is not a TOML file in UTF-8: {error}.") from None
    require_known(
        keys, ["data", "read", "study", *COMPONENT_KEYS, *RUN_KEYS], f"key in {path.name}:"
    )
    if not isinstance(keys.get("data"), str) or not isinstance(keys.get("study"), dict):
        raise InputError(
            f'{path} needs a line `data = "file.csv"` at its top, and a [study] table.'
        )

    def read(name: str) -> Any:
        return registry.call(read_table, keys.get("read", {}), "[read]", path=path.parent / name)

    options = {key: keys[key] for key in RUN_KEYS if key in keys}
    RunSettings(**options)
    listed = keys.get("estimands", [])
    for estimand in listed if isinstance(listed, list) else [listed]:
        if isinstance(estimand, dict) and isinstance(estimand.get("rows"), str):
            estimand["rows"] = read(estimand["rows"])
    analysis = Analysis(**{key: keys[key] for key in COMPONENT_KEYS if key in keys})
    study = registry.call(Study, keys["study"], "[study]", table=read(keys["data"]))
    return Config(study, analysis, options, path.parent / keys["data"])
