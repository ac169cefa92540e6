"""What the estimands of risk factors share."""

import numbers
from typing import Any

import attrs

import exposura as ex
from exposura import Array


def as_shares(given: Any) -> tuple[float, ...]:
    several = given if isinstance(given, list | tuple) else [given]
    if not all(isinstance(share, numbers.Real) and 0 < float(share) < 1 for share in several):
        raise ex.InputError(f"Expected numbers between 0 and 1, not {given!r}.")
    return tuple(several)


def _as_quantiles(given: Any) -> tuple[float, ...]:
    if len(set(shares := as_shares(given))) != 2 or len(shares) != 2:
        raise ex.InputError(f"`quantiles` must be a pair such as [0.9, 0.1], not {given!r}.")
    return tuple(sorted(shares, reverse=True))


@attrs.frozen(kw_only=True)
class RiskFactors(ex.Estimand):
    """A base for estimands that compare each person's risks.

    Args:
        quantiles: The high and the low value of a continuous exposure.
        approximation: "odds_ratio" takes odds ratios for risk ratios and averages over the sample.
            That is right only for a rare outcome.
    """

    conditional = relative = True

    quantiles: tuple[float, ...] = attrs.field(default=(0.9, 0.1), converter=_as_quantiles)
    approximation: str | None = ex.settings.choice(None, "odds_ratio")

    def check_fit(self, fit: ex.Fit) -> None:
        if self.approximation and fit.study.weighted:
            raise ex.InputError(
                "`approximation` averages over the sample, so it ignores `weights`."
            )

    def values_of(self, study: ex.Study, name: str) -> tuple[Any, ...]:
        """An exposure's levels, or else its high and its low value."""
        return study.columns[name].targets or tuple(study.quantile(name, p) for p in self.quantiles)

    def ratio(self, risk: Array, reference: Array) -> Array:
        return ex.risk_ratio(risk, reference, odds=self.approximation is not None)

    def in_odds(self, study: ex.Study) -> bool:
        return self.approximation is not None or study.ratios_only

    def noted(self, about: dict[str, Any], study: ex.Study, *more: str) -> dict[str, Any]:
        """An estimate's description, with further notes and that of any approximation."""
        odds = "In odds-ratio form, which holds for a rare outcome." * self.in_odds(study)
        return about | {"note": " ".join(filter(None, [about["note"], *more, odds]))}
