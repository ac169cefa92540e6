"""What every kind of result can do: be shown, drawn, written and saved."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import attrs
import pandas as pd
from rich.console import RenderableType

from ..errors import require_known
from ..estimates import Drawing
from ..study import Study
from . import figures, files, terminal

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from ..runner.result import Result

FIGURE_FORMATS = ("png", "pdf", "svg")


@attrs.frozen(eq=False, repr=False)
class Report:
    """Tables, figures and notes.

    Attributes:
        table: One row per headline number.
        tables: Per-row values, curves and the like, named after the estimand's label.
        notes: What a reader should know about the data and the fit.
        source: The study that was run.
    """

    table: pd.DataFrame
    tables: Mapping[str, pd.DataFrame]
    drawings: Mapping[str, Drawing]
    notes: tuple[str, ...]
    level: float
    seed: int
    labels: Mapping[str, str]
    source: Study

    @property
    def converged(self) -> bool:
        return bool(self.table["converged"].all())

    @property
    def parts(self) -> Mapping[Any, "Result"]:
        """The results that this one combines."""
        return {}

    def title_of(self, key: Any) -> str:
        """Of one of the `parts`."""
        return str(key)

    @property
    def summaries(self) -> dict[str, pd.DataFrame]:
        """The tables that are not about single rows of the study."""
        return {
            name: table
            for name, table in self.tables.items()
            if "row" not in table and not 0 < len(self.source) == len(table)
        }

    @property
    def figures(self) -> list[str]:
        """The names that `figure` takes. Each is also the name of the table that it shows."""
        return list(self.drawings)

    def figure(self, name: str) -> "Figure":
        """A matplotlib figure, which is drawn afresh and may be changed."""
        require_known([name], self.drawings, "figure")
        return figures.draw(self.drawings[name], self.tables[name])

    def write(self, folder: str | Path, figures: str = "png") -> None:
        """Write report.html, results.csv, notes.txt, and every other table and figure.

        Figures are "png", "pdf" or "svg". The parts of a combined result get folders inside.
        """
        require_known([figures], FIGURE_FORMATS, "format of `figures`")
        with files.filling(Path(folder)) as aside:
            self._page(aside / "report.html", self._write(aside, figures))

    def report(self, path: str | Path) -> None:
        """Write one self-contained HTML page. It holds no ids and no table of rows."""
        reports = [self, *self.parts.values()]
        images = {one: {name: _png(one.figure(name)) for name in one.figures} for one in reports}
        with files.replacing(Path(path)) as aside:
            self._page(aside, images)

    def save(self, path: str | Path, rows: bool = False) -> None:
        """Write a file for `load`. Only with `rows` does it hold the data and tables of rows."""
        from ..saving.writing import save

        save(self, Path(path), rows)

    def _write(self, folder: Path, kind: str) -> dict["Report", dict[str, bytes]]:
        """Everything but the page; and the figures as the page takes them."""
        files.write_tables(folder, {"results": self.table, **self.tables}, self.notes)
        images: dict[Report, dict[str, bytes]] = {self: {}}
        for name in self.figures:
            figure, path = self.figure(name), folder / f"{name}.{kind}"
            images[self][name] = _png(figure)
            path.write_bytes(images[self][name]) if kind == "png" else figure.savefig(path)
        names = files.distinct_names(map(self.title_of, self.parts))
        for name, part in zip(names, self.parts.values(), strict=True):
            (folder / name).mkdir()
            images |= part._write(folder / name, kind)
        return images

    def _page(self, path: Path, images: Mapping["Report", Mapping[str, bytes]]) -> None:
        from .page import page

        path.write_text(page(self, images), encoding="utf-8")

    def _repr_html_(self) -> str:
        from .page import fragment

        return fragment(self)

    def __rich__(self) -> RenderableType:
        return terminal.render(self.table, self.notes, self.level, self.labels)

    def __repr__(self) -> str:
        return terminal.as_text(self.__rich__())


def _png(figure: "Figure") -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=200)
    return image.getvalue()
