"""A starter config file for a table."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from ..errors import InputError, require_known
from ..study import Column
from ..study.detection import has_typed_limits

TEMPLATE = """\
data = {data}
seed = 1
estimands = ["average_effect"]  # `exposura plugins` lists the others, and the models
{read}
[study]
outcome = {outcome}
exposures = {exposures}
covariates = {covariates}  # every confounder, and nothing that the exposures cause
# categorical = []  # numeric columns that hold codes
# prevalence = 0.01  # of the outcome in the population, if this is a case-control study
# weights = ""  # with strata and cluster: the columns of a survey's design
# detection_limits = {{}}  # by column; values typed as <0.05 need none
# missing = "impute"  # or a table by column, of that, "level", "indicator" or "drop"

# The {rows:,} rows have these columns:
{columns}
"""


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _describe(values: pd.Series) -> str:
    if (seen := values.dropna()).nunique() < 2:
        return "constant or empty"
    if has_typed_limits(seen):
        return "numbers, some below a detection limit"
    try:
        column = Column.infer(seen)
    except InputError as error:
        return _toml(str(error))[1:-1]
    kind = f"{len(column.levels)} levels, {_toml(list(map(str, column.levels[:4])))}"
    words = kind if column.levels else "numbers"
    return words + f"; {len(values) - len(seen):,} missing" * (len(seen) < len(values))


def starter(
    table: pd.DataFrame,
    data: str,
    read: Mapping[str, Any],
    outcome: str | None,
    exposures: Sequence[str],
    covariates: Sequence[str],
) -> str:
    """Roles that are not given are left for the user to fill."""
    require_known([*filter(None, [outcome]), *exposures, *covariates], table.columns, "column")
    settings = "".join(f"{name} = {_toml(value)}\n" for name, value in read.items())
    columns = (f"#   {_toml(name)}: {_describe(values)}" for name, values in table.items())
    return TEMPLATE.format(
        data=_toml(data),
        read=f"\n[read]\n{settings}" if settings else "",
        outcome=_toml(outcome or "")
        + "  # a numeric column, or one with two levels" * (not outcome),
        exposures=_toml(list(exposures)) + "  # what interventions act on" * (not exposures),
        covariates=_toml(list(covariates)),
        rows=len(table),
        columns="\n".join(columns),
    )
