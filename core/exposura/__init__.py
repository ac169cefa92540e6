"""Causal inference when several exposures act together."""

from . import settings
from .context import Context
from .contrasts import risk_contrasts, risk_ratio
from .draws import Array, Draws
from .errors import InputError, listing, require_known
from .estimates import Drawing, EffectScale, Estimate, Findings, share_interval
from .fit import Fit
from .hookspecs import hookimpl
from .interfaces import (
    Estimand,
    ExposureMapping,
    FittedMapping,
    NuisanceLearner,
    OutcomeModel,
    Predictor,
    Products,
    Scorer,
    SearchStrategy,
    Surface,
)
from .interventions import (
    ACTIONS,
    Cap,
    Intervention,
    Observed,
    Quantile,
    Scale,
    Set,
    Shift,
    as_intervention,
    show,
)
from .member import Member
from .regions import Cut, Region
from .report import figures
from .runner.analysis import Analysis
from .runner.config import read_config
from .runner.members import fit_to_part
from .runner.repeated import Repeated
from .runner.result import Result
from .study import Column, Study, read_table
from .study.design import scale_odds

__all__ = [
    "ACTIONS",
    "Analysis",
    "Array",
    "Cap",
    "Column",
    "Context",
    "Cut",
    "Drawing",
    "Draws",
    "EffectScale",
    "Estimand",
    "Estimate",
    "ExposureMapping",
    "Findings",
    "Fit",
    "FittedMapping",
    "InputError",
    "Intervention",
    "Member",
    "NuisanceLearner",
    "Observed",
    "OutcomeModel",
    "Predictor",
    "Products",
    "Quantile",
    "Region",
    "Repeated",
    "Result",
    "Scale",
    "Scorer",
    "SearchStrategy",
    "Set",
    "Shift",
    "Study",
    "Surface",
    "as_intervention",
    "figures",
    "fit_to_part",
    "hookimpl",
    "listing",
    "read_config",
    "read_table",
    "require_known",
    "risk_contrasts",
    "risk_ratio",
    "scale_odds",
    "settings",
    "share_interval",
    "show",
]
