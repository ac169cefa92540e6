"""Causal inference when several exposures act together."""

from . import examples, settings
from .context import Context
from .contrasts import risk_contrasts, risk_ratio
from .crossfitting import (
    CrossFitted,
    clusters_of,
    cross_fit,
    expected_outcome,
    make_folds,
    outcome_target,
)
from .draws import Array, Draws
from .errors import InputError, listing, require_known
from .estimates import Drawing, EffectScale, Estimate, Findings, share_interval
from .fit import Fit
from .hookspecs import hookimpl
from .influence import Linearised, normal_draws, pool_linearised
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
from .logistic import Logistic
from .matching import strong_products
from .member import Member
from .regions import Cut, Region
from .registry import build, component_field
from .report import figures
from .runner.analysis import Analysis
from .runner.comparison import Comparison, compare
from .runner.composition import default
from .runner.config import read_config
from .runner.members import fit_to_part
from .runner.repeated import Repeated
from .runner.result import Result
from .saving.loading import load
from .state import savable
from .study import Column, Study, read_table
from .study.design import scale_odds
from .study.survey import DESIGNS
from .targeting import least_chance, targeted_mean

__all__ = [
    "ACTIONS",
    "Analysis",
    "Array",
    "Cap",
    "Column",
    "Comparison",
    "Context",
    "CrossFitted",
    "Cut",
    "DESIGNS",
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
    "Linearised",
    "Logistic",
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
    "build",
    "clusters_of",
    "compare",
    "component_field",
    "cross_fit",
    "default",
    "examples",
    "expected_outcome",
    "figures",
    "fit_to_part",
    "hookimpl",
    "least_chance",
    "listing",
    "load",
    "make_folds",
    "normal_draws",
    "outcome_target",
    "pool_linearised",
    "read_config",
    "read_table",
    "require_known",
    "risk_contrasts",
    "risk_ratio",
    "savable",
    "scale_odds",
    "settings",
    "share_interval",
    "show",
    "strong_products",
    "targeted_mean",
]
