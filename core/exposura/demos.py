"""The tutorials as a data file and a config file, which a user can go on to edit."""

import itertools
import tomllib
from importlib.resources import files as resources
from pathlib import Path

import attrs

from . import examples
from .errors import InputError, require_known
from .report import files

TABLES = {"mixture.csv": examples.districts, "nhanes.csv": examples.nhanes}


@attrs.frozen
class Demo:
    name: str
    config: str

    @property
    def story(self) -> str:
        """The comment at the top of its config file."""
        lines = itertools.takewhile(lambda line: line.startswith("#"), self.config.splitlines())
        return " ".join(line.removeprefix("# ") for line in lines)

    def write(self, folder: Path) -> Path:
        """Put the two files in a folder, and return the config file's path."""
        config, data = folder / f"{self.name}.toml", tomllib.loads(self.config)["data"]
        table = TABLES[data]().to_csv(index=False, lineterminator="\n")
        files.prepare(folder)
        contents = {folder / data: table, config: self.config}
        for path, text in contents.items():
            if path.exists() and path.read_bytes() != text.encode():
                raise InputError(f"{path} exists and is not the demo's. Choose another folder.")
        for path, text in contents.items():
            path.write_bytes(text.encode())
        return config


def find(name: str) -> Demo:
    configs = {
        file.name.removesuffix(".toml"): file for file in resources("exposura_tutorials").iterdir()
    }
    require_known([name], sorted(configs), "demo")
    return Demo(name, configs[name].read_text("utf-8"))
