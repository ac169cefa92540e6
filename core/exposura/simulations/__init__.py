"""Simulated studies with known truths, and how well an analysis recovers them."""

from .diet import DietaryPatterns, OrderedLevels
from .evaluation import Evaluation, evaluate
from .gaps import WithGaps
from .mixture import Mixture
from .planning import plan_sample_size, resample_case_control
from .risk_factors import RiskFactors
from .scenario import Scenario
from .surveys import ClusterSample
from .thresholds import Thresholds, evaluate_regions
from .treatments import Treatments

__all__ = [
    "ClusterSample",
    "DietaryPatterns",
    "Evaluation",
    "Mixture",
    "OrderedLevels",
    "RiskFactors",
    "Scenario",
    "Thresholds",
    "Treatments",
    "WithGaps",
    "evaluate",
    "evaluate_regions",
    "plan_sample_size",
    "resample_case_control",
]
