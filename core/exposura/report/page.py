"""A result as one HTML page. Whatever comes from the user is escaped by the template."""

import base64
import functools
from collections.abc import Mapping
from typing import Any

import jinja2
import pandas as pd

from ..interventions import show
from ..runner.result import Result
from . import files, methods, terminal
from .base import Report

DOTS_PER_PIXEL = 1.8
MOST_ROWS, MOST_SENTENCES = 80, 6
ABOUT = ["subgroup", "variable", "intervention", "reference", "scale"]
Images = Mapping[Report, Mapping[str, bytes]]


@functools.cache
def _templates() -> jinja2.Environment:
    loader = jinja2.PackageLoader(__package__, "templates")
    return jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)


def page(report: Report, images: Images) -> str:
    study, parts = report.source, report.parts
    results = {report.title_of(key): part for key, part in parts.items()}
    results |= {"": report} if isinstance(report, Result) else {}
    return (
        _templates()
        .get_template("page.html")
        .render(
            outcome=study.label(study.outcome),
            exposures=list(map(study.label, study.exposures)),
            problems=_problems(report),
            remarks=_remarks(report),
            sections=_sections(report, images[report]),
            parts={name: _sections(r, images[r]) for name, r in results.items() if parts},
            notes=report.notes,
            columns=_cells(report.tables["columns"]) if "columns" in report.tables else None,
            methods={name: methods.methods(result) for name, result in results.items()},
        )
    )


def fragment(report: Report) -> str:
    """For a notebook: the notes and the headline numbers."""
    sections = _by_label(report).values()
    return _templates().get_template("fragment.html").render(notes=report.notes, sections=sections)


def _by_label(report: Report) -> dict[str, dict[str, Any]]:
    groups = report.table.groupby("label", sort=False)
    return {str(label): _estimates(str(label), rows, report) for label, rows in groups}


def _problems(report: Report) -> list[tuple[str, str]]:
    """By label: estimates that have not converged or lie outside the data."""
    found = []
    for label, rows in report.table.groupby("label", sort=False):
        if count := int((~rows["converged"].astype(bool)).sum()):
            worst = f"R-hat up to {rows['rhat'].max():.2f}, ESS down to {rows['ess'].min():.0f}"
            found.append((str(label), f"{count} of {len(rows)} have not converged ({worst})."))
        if count := int((outside := ~rows["supported"].astype(bool)).sum()):
            why = " ".join(terminal.sentences(rows["note"][outside])[:3])
            found.append((str(label), f"{count} of {len(rows)} go beyond the data. {why}"))
    return found


def _remarks(report: Report) -> list[tuple[str, str]]:
    """By label: the notes on estimates that are not marked, such as of imbalance."""
    sound = report.table[report.table[["converged", "supported"]].all(axis=1)]
    told = {
        str(n): terminal.sentences(rows["note"]) for n, rows in sound.groupby("label", sort=False)
    }
    return [(label, " ".join(words[:MOST_SENTENCES])) for label, words in told.items() if words]


def _sections(report: Report, images: Mapping[str, bytes]) -> list[dict[str, Any]]:
    """One for each label, with its tables and figures; and one for those that belong to none."""
    labelled, rest = _by_label(report), "The fit" if isinstance(report, Result) else "Together"
    stems = [f"{name}_" for name in files.distinct_names(labelled)]
    sections = [*labelled.values(), {"title": rest}]
    summaries = report.summaries
    for name in [name for name in report.tables if name != "columns"]:
        owners = [k for k, stem in enumerate(stems) if name.startswith(stem)]
        section = sections[max(owners, key=lambda k: len(stems[k]), default=-1)]
        if name in images:
            section.setdefault("figures", {})[name] = _image(images[name])
        if name in summaries and 0 < len(summaries[name]) <= MOST_ROWS:
            section.setdefault("tables", {})[name] = _cells(summaries[name])
    return [section for section in sections if len(section) > 1]


def _image(png: bytes) -> dict[str, Any]:
    width = int.from_bytes(png[16:20])  # where every PNG file has it
    return {"data": base64.b64encode(png).decode(), "width": round(width / DOTS_PER_PIXEL)}


def _estimates(label: str, rows: pd.DataFrame, report: Report) -> dict[str, Any]:
    rows = rows.assign(variable=[report.labels.get(name, name) for name in rows["variable"]])
    same = {n: rows[n].iloc[0] for n in ABOUT[2:4] if rows[n].nunique() == 1 and rows[n].iloc[0]}
    about = [name for name in ABOUT if name not in same and (rows[name] != "").any()]
    asked = {
        e.name: methods.summary_of(e)
        for r in (report, *report.parts.values())
        for e in getattr(r, "estimands", ())
    }
    return {
        "title": label.replace("_", " ").capitalize() if label in asked else label,
        "question": asked.get(rows["estimand"].iloc[0], ""),
        "sides": same,
        "sentences": _in_words(rows, report),
        "estimates": terminal.cells(rows, about, report.level),
        "notes": terminal.sentences(rows["note"]),
    }


def _in_words(rows: pd.DataFrame, report: Report) -> list[str]:
    """Plain contrasts for everyone, if they are few."""
    study, plain = report.source, rows.query("subgroup == '' and intervention != '' != reference")
    plain = plain[(plain["scale"] == "difference") & plain["estimate"].notna()]
    plain = plain[(plain["variable"] == "") | ~plain.duplicated(ABOUT[2:4], keep=False)]
    found = []
    for row in plain.to_dict("records") if len(plain) <= MOST_SENTENCES else ():
        unit, what = (100, "risk of") if study.binary else (1, "mean of")
        size, interval = terminal.numbers(
            {n: unit * row[n] for n in ("estimate", "lower", "upper")}
        )
        sides = (_side(row["variable"], row[name]) for name in ("intervention", "reference"))
        found.append(
            "With {}, against {}, ".format(*sides)
            + f"the {what} {study.label(study.outcome)} differs by {size}"
            + " percentage points" * study.binary
            + f" ({100 * report.level:g}% interval {interval})."
        )
    return found


def _side(variable: str, words: str) -> str:
    if words == "observed":
        return "exposures as observed"
    return f"{variable} = {words}" if variable and "=" not in words else words


def _cells(table: pd.DataFrame) -> terminal.Cells:
    table = table.loc[:, (table.notna() & (table != "")).any()]
    if "label" in table and "column" in table and table["label"].equals(table["column"]):
        table = table.drop(columns="label")
    rows = [["" if pd.isna(v) else show(v) for v in row] for row in table.astype(object).values]
    return terminal.Cells([str(n).replace("_", " ") for n in table], rows, table.shape[1])
