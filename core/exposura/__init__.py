"""Causal inference when several exposures act together."""

from . import settings
from .context import Context
from .contrasts import risk_contrasts
from .draws import Draws
from .errors import InputError, listing, require_known
from .estimates import Drawing, EffectScale, Estimate, Findings
from .fit import Fit, Member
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
from .regions import Cut, Region
from .report import figures
from .runner.analysis import Analysis
from .runner.config import read_config
from .runner.repeated import Repeated
from .runner.result import Result
from .study import Column, Study, read_table

__all__ = [
    "Analysis",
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
    "hookimpl",
    "listing",
    "read_config",
    "read_table",
    "require_known",
    "risk_contrasts",
    "settings",
    "show",
]
