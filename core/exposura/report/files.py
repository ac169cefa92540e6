"""Writing files, so that a failure leaves what was there as it was."""

import itertools
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from ..errors import InputError

FORMULA = re.compile(r"(?![-+]?[\d.]+\Z)[\s]*[=+\-@]|[\t\r]")


def prepare(folder: Path) -> None:
    """Make sure that a folder can be written to, before hours are spent on what goes into it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"Cannot write to the folder {folder}: {error.strerror}.") from None


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """A folder aside, whose files move into this one once all are written."""
    prepare(folder := folder.expanduser())
    try:
        with tempfile.TemporaryDirectory(dir=folder, prefix=".writing-") as name:
            yield (aside := Path(name))
            moves = {f: folder / f.relative_to(aside) for f in aside.rglob("*") if f.is_file()}
            for file, target in moves.items():
                target.parent.mkdir(exist_ok=True)
                if target.is_dir():
                    raise InputError(f"Cannot write {target}: it is a folder.")
                with file.open("rb+") as written:
                    os.fsync(written.fileno())
            for file, target in moves.items():
                file.replace(target)
    except OSError as error:
        where = error.filename2 or folder
        raise InputError(f"Cannot write {where}: {error.strerror or error}.") from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file aside, which takes the place of this one once it is written."""
    with filling(path.parent) as aside:
        yield aside / path.name


def write_tables(folder: Path, tables: Mapping[str, pd.DataFrame], notes: Sequence[str]) -> None:
    for name, table in tables.items():
        _as_text(table).to_csv(folder / f"{name}.csv", index=False)
    (folder / "notes.txt").write_text("".join(f"{note}\n" for note in notes), encoding="utf-8")


def distinct_names(labels: Iterable[str]) -> list[str]:
    """A name for each label that is safe for a file, even where capitals make no difference."""
    names: dict[str, str] = {}
    for label in labels:
        stem = re.sub(r"\W+", "_", label).strip("_")[:60] or "unnamed"
        numbered = (f"{stem}_{number}" for number in itertools.count(2))
        name = next(n for n in itertools.chain([stem], numbered) if n.casefold() not in names)
        names[name.casefold()] = name
    return list(names.values())


def _as_text(table: pd.DataFrame) -> pd.DataFrame:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""

    def guard(value: object) -> object:
        return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value

    words = table.select_dtypes(exclude=["number", "bool"]).astype(object)
    safe = table.copy()
    for name, values in words.items():
        safe[name] = values.map({value: guard(value) for value in values.unique()})
    return safe.rename(columns=guard)
