"""Saving a result."""

from pathlib import Path
from typing import Any

import pandas as pd

from ..errors import InputError
from ..member import Member
from ..report.base import Report
from ..runner.comparison import Comparison
from ..runner.repeated import Repeated
from ..runner.result import Result
from ..study import Study
from . import archive
from .codec import Absent, Writer
from .studies import digest, outline


def save(report: Report, path: Path, rows: bool) -> None:
    writer = Writer(rows)
    try:
        contents = {
            "versions": next(iter(report.parts.values()), report).versions,  # type: ignore[attr-defined]
            "seed": report.seed,
            "data": writer.table(_data(report)) if rows else None,
            "result": _report(report, writer),
        }
    except Absent as reason:
        raise InputError(f"The study's levels or settings cannot be saved: {reason}.") from None
    archive.write(path, contents, writer.arrays)


def _data(report: Report) -> pd.DataFrame:
    """The columns of the original table that the study was made from."""
    study, settings = report.source, report.source.settings
    if not len(study.original):
        raise InputError("This result has no table of rows to save. Load it with its `data` first.")
    limits = [*(settings["detection_limits"] or {}).values(), getattr(report, "by", None)]
    named = {study.outcome, *study.predictors, *study.survey.names, *limits}
    named |= {
        n for key in ("categorical", "continuous", "ordered", "labels") for n in settings[key]
    }
    return study.original[[name for name in study.original if name in named]]


def _report(report: Report, writer: Writer) -> dict[str, Any]:
    tables = report.tables if writer.rows else report.summaries
    common = {
        "study": _study(report.source, writer),
        "table": writer.table(report.table),
        "tables": {name: writer.table(table) for name, table in tables.items()},
        "withheld": [name for name in report.tables if name not in tables],
        "figures": {n: writer.attempt(d) for n, d in report.drawings.items() if n in tables},
        **{name: writer.write(getattr(report, name)) for name in ("notes", "level", "labels")},
    }
    if isinstance(report, Result):
        return common | _fit(report, writer)
    assert isinstance(report, Repeated | Comparison)
    parts = [[writer.write(key), _report(part, writer)] for key, part in report.parts.items()]
    if isinstance(report, Comparison):
        return common | {"analyses": parts}
    return common | {"levels": parts, "by": report.by, "own_notes": list(report.own_notes)}


def _study(study: Study, writer: Writer) -> dict[str, Any]:
    return {"outline": writer.write(outline(study)), "digest": digest(study)}


def _fit(result: Result, writer: Writer) -> dict[str, Any]:
    fit, lacking = result.fit, {role: {"absent": why} for role, why in result.lacking.items()}
    components = {role: writer.attempt(one) for role, one in fit.components.items()}
    return {
        "components": components | lacking,
        "estimands": [writer.attempt(estimand) for estimand in result.estimands],
        "estimates": [writer.write(list(found.estimates)) for found in result.findings],
        "imputations": fit.imputations,
        "completed": [digest(member.study) for member in fit.members if fit.source.incomplete],
        "path": list(result.context.path),
        "mapping": writer.attempt(fit.mapping),
        "members": [_member(member, writer) for member in fit.members],
    }


def _member(member: Member, writer: Writer) -> dict[str, Any]:
    return {
        "outline": writer.write(outline(member.study)),
        "mapping": writer.attempt(member.mapping),
        "surface": writer.attempt(member.surface) if member.draws else None,
        "draws": member.draws,
        "origin": list(member.origin),
    }
