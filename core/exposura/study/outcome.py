"""Which outcomes can be modelled, and which level of a binary one is the event."""

from typing import TYPE_CHECKING, Any

from ..errors import InputError, listing, require_known
from .columns import Column

if TYPE_CHECKING:
    from .study import Study

EVENTS = {("no", "yes"), ("n", "y"), ("false", "true"), ("control", "case"), ("alive", "dead")}


def event_of(outcome: Column, event: Any) -> Any:
    """The level that counts as 1, or None for a continuous outcome."""
    if outcome.kind == "continuous":
        if event is not None:
            raise InputError(
                f"`event` is for an outcome with two values; {outcome.name!r} has more."
            )
        return None
    if outcome.kind != "binary":
        raise InputError(
            f"The outcome {outcome.name!r} must be numeric or have two levels; "
            f"it has {listing(outcome.levels)}."
        )
    if event is not None:
        require_known([event], outcome.levels, f"`event` level of {outcome.name!r}")
        return event
    if not any(isinstance(level, str) for level in outcome.levels):
        return max(outcome.levels)
    for other, level in (outcome.levels, outcome.levels[::-1]):
        if (str(other).casefold(), str(level).casefold()) in EVENTS:
            return level
    raise InputError(
        f"Which level of {outcome.name!r} is the event: {listing(outcome.levels)}? Set `event`."
    )


def describe_outcome(study: "Study") -> list[str]:
    if not study.binary:
        return []
    shown = f"{study.event:g}" if isinstance(study.event, float) else study.event
    notes, cases = [f"The event is {study.outcome} = {shown}."], int(study.outcomes.sum())
    sampled = f"{cases:,} cases and {len(study) - cases:,} controls"
    if study.prevalence:
        notes += [
            f"{sampled} stand for a population with a prevalence of {100 * study.prevalence:.3g}%."
        ]
    if study.ratios_only:
        notes += [f"{sampled}, with no `prevalence`: results are in odds-ratio form."]
    return notes
