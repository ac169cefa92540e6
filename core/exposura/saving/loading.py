"""Opening a saved result, with or without its data."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import attrs
import pandas as pd

from ..context import Context
from ..errors import InputError, listing
from ..estimates import Drawing, Findings
from ..fit import Fit
from ..imputation import impute
from ..interfaces import FittedMapping, Surface
from ..member import Member
from ..runner import composition, sampling
from ..runner.comparison import Comparison
from ..runner.members import members_of
from ..runner.options import RunSettings
from ..runner.repeated import Repeated
from ..runner.result import Result
from ..study import Study
from . import archive
from .codec import Absent, Reader
from .studies import digest, from_outline, reattach

REIMPUTED = (
    "The gaps were imputed otherwise than when this was fitted, as may happen with another version "
    "or processor. New averages can differ within their Monte Carlo error."
)
Shown: TypeAlias = tuple[
    pd.DataFrame,
    Mapping[str, pd.DataFrame],
    Mapping[str, Drawing],
    tuple[str, ...],
    float,
    int,
    Mapping[str, str],
    Study,
]


def load(
    path: str | Path,
    data: pd.DataFrame | Study | str | Path | None = None,
    *,
    n_jobs: int = -1,
    progress: bool = True,
) -> Any:
    """A result as it was saved: a `Result`, `Repeated` or `Comparison`.

    Alone, it has its tables and predicts for new rows. With the `data` that it was fitted to, it
    answers new estimands. Gaps are then imputed again from the same seed, and a model that offers
    no state to save is fitted again.
    """
    contents, arrays = archive.read(path := Path(path).expanduser())
    reader, saved = Reader(arrays), contents["result"]
    try:
        study = _outline(saved, reader)
        if data is not None or contents["data"]:
            study = reattach(study, reader.read(contents["data"]) if data is None else data)
        with RunSettings(seed=contents["seed"], n_jobs=n_jobs).running(progress) as context:
            return _report(saved, Reader(arrays, study), context, contents["versions"])
    except Absent as reason:
        raise InputError(f"Cannot open {path}: {reason}.") from None


def _outline(saved: Mapping[str, Any], reader: Reader) -> Study:
    return from_outline(reader.read(saved["study"]["outline"]), saved["study"]["digest"])


def _report(
    saved: Mapping[str, Any], reader: Reader, context: Context, versions: Mapping[str, str]
) -> Any:
    study = reader.study
    assert study is not None
    if "levels" in saved:
        parts, levels = study.split(saved["by"]) if len(study) else {}, {}
        for key, part in saved["levels"]:
            own, key = _outline(part, reader), reader.read(key)
            if parts and key not in parts:
                raise InputError(f"This is not the data that was fitted: {saved['by']!r} differs.")
            own = reattach(own, parts[key]) if parts else own
            levels[key] = _report(part, Reader(reader.arrays, own), context, versions)
        shown = _shown(saved, reader, next(iter(levels.values())).fit.study, context)
        return Repeated(*shown, saved["by"], levels, saved["own_notes"])
    if "analyses" in saved:
        results = {
            name: _report(part, reader, context, versions) for name, part in saved["analyses"]
        }
        return Comparison(*_shown(saved, reader, study, context), results)
    return _result(saved, reader, attrs.evolve(context, path=tuple(saved["path"])), versions)


def _result(
    saved: Mapping[str, Any], reader: Reader, context: Context, versions: Mapping[str, str]
) -> Result:
    (fit, lacking), estimands, findings, notes = _fit(saved, reader, context), [], [], []
    for tree, estimates in zip(saved["estimands"], saved["estimates"], strict=True):
        if isinstance(estimand := reader.attempt(tree), Absent):
            notes.append(f"An estimand's settings are not at hand: {estimand}.")
        else:
            estimands.append(estimand)
            findings.append(Findings(reader.read(estimates)))
    if len(fit.source):
        unsaved = any(isinstance(one.surface, Unsaved) for one in fit.members if one.draws)
        if unsaved and not lacking:
            fit = sampling.converge(sampling.fit_members(fit, context), estimands, context)[0]
        pairs = zip(saved["completed"], fit.members, strict=False)
        if any(old and old != digest(member.study) for old, member in pairs):
            context.say(REIMPUTED)
            notes.append(REIMPUTED)
    shown = _shown(saved, reader, fit.study, context, notes)
    return Result(*shown, fit, tuple(estimands), tuple(findings), context, lacking, versions)


def _shown(
    saved: Mapping[str, Any],
    reader: Reader,
    study: Study,
    context: Context,
    more: Sequence[str] = (),
) -> Shown:
    """The fields of a `Report`. Figures take their labels from `study`."""
    assert reader.study is not None
    tables = {name: reader.read(table) for name, table in saved["tables"].items()}
    figures = {n: Reader(reader.arrays, study).attempt(f) for n, f in saved["figures"].items()}
    drawings = {name: one for name, one in figures.items() if not isinstance(one, Absent)}
    notes, withheld = (*reader.read(saved["notes"]), *more), saved["withheld"]
    lost = [name for name in figures if name not in drawings]
    notes += (f"These figures cannot be drawn again: {listing(lost)}.",) * bool(lost)
    notes += (f"Tables of rows were not saved: {listing(withheld)}.",) * bool(withheld)
    about = saved["level"], context.seed, reader.read(saved["labels"]), reader.study
    return reader.read(saved["table"]), tables, drawings, notes, *about


def _fit(saved: Mapping[str, Any], reader: Reader, context: Context) -> tuple[Fit, dict[str, str]]:
    """The fit, and why any of its components cannot be had."""
    study, found = reader.study, {r: reader.attempt(c) for r, c in saved["components"].items()}
    assert study is not None
    lacking = {role: str(one) for role, one in found.items() if isinstance(one, Absent)}
    components = {role: one for role, one in found.items() if role not in lacking}
    mapping = _or_unsaved(reader.attempt(saved["mapping"]))
    members = tuple(_bare_member(member, reader) for member in saved["members"])
    fit = Fit(study, members, components, saved["level"], saved["imputations"], mapping, context)
    if len(study):
        completed = impute(study, fit.imputations, context.child("impute"))
        if isinstance(mapping, Unsaved):
            if context.path or "mapping" in lacking:
                raise InputError(f"The mapping cannot be fitted again: {mapping.reason}.")
            mapping = components["mapping"].fit(completed[0], context.child("mapping"))
        fit = attrs.evolve(fit, members=members_of(completed, mapping), mapping=mapping)
        fit = composition.adjusted(fit)
    members = tuple(
        _with_surface(member, own, reader, context)
        for member, own in zip(fit.members, saved["members"], strict=True)
    )
    return attrs.evolve(fit, members=members), lacking


def _bare_member(saved: Mapping[str, Any], reader: Reader) -> Member:
    mapping = _or_unsaved(reader.attempt(saved["mapping"]))
    return Member(from_outline(reader.read(saved["outline"])), mapping)


def _with_surface(
    member: Member, saved: Mapping[str, Any], reader: Reader, context: Context
) -> Member:
    if saved["surface"] is None:
        return member
    surface = _or_unsaved(Reader(reader.arrays, member.study).attempt(saved["surface"]))
    origin = tuple(saved["origin"])
    if isinstance(surface, Unsaved) or not len(member.study):
        return attrs.evolve(member, surface=surface, draws=saved["draws"], origin=origin)
    return sampling.with_surface(member, surface, attrs.evolve(context, path=origin))


def _or_unsaved(piece: Any) -> Any:
    return Unsaved(str(piece)) if isinstance(piece, Absent) else piece


@attrs.frozen
class Unsaved(Surface, FittedMapping):
    """Stands for a piece that is not in the file, and says so when it is used."""

    reason: str

    def for_saving(self) -> None:
        raise Absent(self.reason)

    def predict(self, rows: pd.DataFrame) -> Any:
        raise InputError(
            f"This fit is not whole in its file: {self.reason}. Load it with its `data`, and with "
            "its components installed, to have it fitted again."
        )

    transform = predict
