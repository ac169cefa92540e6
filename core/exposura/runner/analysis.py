"""An analysis: components and questions, ready to be run on a study."""

import secrets
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias, overload

import attrs
from threadpoolctl import threadpool_limits

from .. import registry, settings
from ..context import Context
from ..errors import InputError
from ..fit import Fit, Member
from ..interfaces import (
    Component,
    Estimand,
    ExposureMapping,
    NuisanceLearner,
    OutcomeModel,
    SearchStrategy,
)
from ..progress import Progress
from ..study import Study
from . import composition, sampling
from .repeated import Repeated
from .result import Result

Given: TypeAlias = Component | type[Component] | str | Mapping[str, Any]


def _component(kind: str) -> Any:
    def convert(given: Given | None) -> Any:
        return None if given is None else registry.build(kind, given)

    return attrs.field(default=None, converter=convert)


def _estimands(given: Given | Iterable[Given]) -> tuple[Estimand, ...]:
    several = given if isinstance(given, list | tuple) else [given]
    if not several:
        raise InputError("An analysis needs at least one estimand.")
    return tuple(registry.build("estimand", one) for one in several)


@attrs.frozen(kw_only=True)
class RunSettings:
    """The arguments of `Analysis.run`, checked."""

    seed: int | None = settings.count(None, least=0)
    n_jobs: int = settings.count(-1, least=-1024)
    level: float = settings.number(0.95, 0, 1)
    by: str | None = settings.text()

    def __attrs_post_init__(self) -> None:
        if self.n_jobs == 0:
            raise InputError("`n_jobs` must be a number of workers, or -1 for all cores; not 0.")


@attrs.frozen(kw_only=True)
class Analysis:
    """What to fit and what to ask. A registered name works wherever a component does.

    Whatever an estimand needs and was not given takes its default; for the model, `sepbart`.
    """

    mapping: ExposureMapping | None = _component("mapping")
    model: OutcomeModel | None = _component("model")
    propensity: NuisanceLearner | None = _component("learner")
    regression: NuisanceLearner | None = _component("learner")
    search: SearchStrategy | None = _component("search")
    estimands: tuple[Estimand, ...] = attrs.field(default="average_effect", converter=_estimands)

    @overload
    def run(self, study: Study, *, by: None = None, **options: Any) -> Result: ...

    @overload
    def run(self, study: Study, *, by: str, **options: Any) -> Repeated: ...

    def run(  # type: ignore[misc]
        self,
        study: Study,
        *,
        seed: int | None = None,
        n_jobs: int = -1,
        level: float = 0.95,
        by: str | None = None,
        progress: bool = True,
    ) -> Result | Repeated:
        """Fit the components to the study and answer the estimands.

        Args:
            seed: Fixes every random choice, whatever `n_jobs` is. The result records the one used.
            n_jobs: Workers; -1 is one per core.
            level: Of every interval.
            by: Repeat everything within each level of this column of the study's original table.
            progress: Show progress on standard error.
        """
        RunSettings(seed=seed, n_jobs=n_jobs, level=level, by=by)
        if not isinstance(study, Study):
            raise InputError("`run` takes a `Study`, which gives a table's columns their roles.")
        context = Context(
            secrets.randbits(31) if seed is None else seed, n_jobs, Progress(progress)
        )
        with threadpool_limits(1):  # the workers are the only parallelism
            if by is None:
                return self.run_in(context, study, level)
            return self._repeat(study, by, level, context)

    def run_in(self, context: Context, study: Study, level: float = 0.95) -> Result:
        """Run as part of other work, which supplies the seed, the workers and the progress."""
        return self._finish(self._prepare(study, level, context), context)

    def _repeat(self, study: Study, by: str, level: float, context: Context) -> Repeated:
        """Every level is checked before the first is fitted."""
        fits, results = {}, {}
        for value, part in study.split(by).items():
            try:
                fits[value] = self._prepare(part, level, context.child(str(value)))
            except InputError as error:
                raise InputError(
                    " ".join([f"Where {by} = {value}: {error}", *part.notes])
                ) from None
        for number, (value, fit) in enumerate(fits.items(), 1):
            context.say(f"{by} = {value} ({number} of {len(fits)})")
            results[value] = self._finish(fit, context.child(str(value)))
        gaps = study.missing_in(by)
        return Repeated.of(by, results, [f"Dropped {gaps:,} rows without {by}."] if gaps else [])

    def _prepare(self, study: Study, level: float, context: Context) -> Fit:
        """Map the exposures and check that everything goes together."""
        given = {
            role: one for role in composition.ROLES if (one := getattr(self, role)) is not None
        }
        components, members = composition.with_defaults(given, self.estimands), [Member(study)]
        if self.mapping is not None:
            composition.check(self.mapping, study)
            versions = self.mapping.fit(study, context.child("mapping")).versions()
            members = [Member(study.with_exposures(v.transform(study.table)), v) for v in versions]
        fit = Fit(study, tuple(members), components, level)
        composition.check_all(fit, self.estimands)
        return fit

    def _finish(self, fit: Fit, context: Context) -> Result:
        if isinstance(model := fit.components.get("model"), OutcomeModel):
            members = (
                sampling.fit_member(member, model, context.child(f"member {number}"))
                for number, member in enumerate(fit.members)
            )
            fit = attrs.evolve(fit, members=tuple(members))
        fit, steered = sampling.converge(fit, self.estimands, context)
        return Result.of(fit, self.estimands, context, steered)
