"""An analysis: components and questions, ready to be run on a study."""

import collections
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias, overload

import attrs

from .. import registry
from ..context import Context
from ..errors import InputError
from ..fit import Fit
from ..imputation import fill_roughly, impute
from ..interfaces import (
    Component,
    Estimand,
    ExposureMapping,
    FittedMapping,
    NuisanceLearner,
    OutcomeModel,
    SearchStrategy,
)
from ..member import Member
from ..study import Study
from . import composition, sampling
from .members import members_of
from .options import IMPUTATIONS, RunSettings, check_memory
from .repeated import Repeated
from .result import Result, keep

Given: TypeAlias = Component | type[Component] | str | Mapping[str, Any]


def _estimands(given: Given | Iterable[Given]) -> tuple[Estimand, ...]:
    several = given if isinstance(given, list | tuple) else [given]
    if not several:
        raise InputError("An analysis needs at least one estimand.")
    return tuple(registry.build("estimand", one) for one in several)


@attrs.frozen(kw_only=True)
class Analysis:
    """What to fit and what to ask. A registered name works wherever a component does.

    Whatever an estimand needs and was not given takes its default; for the model, `sepbart`.
    """

    mapping: ExposureMapping | None = registry.component_field("mapping")
    model: OutcomeModel | None = registry.component_field("model")
    propensity: NuisanceLearner | None = registry.component_field("learner")
    regression: NuisanceLearner | None = registry.component_field("learner")
    search: SearchStrategy | None = registry.component_field("search")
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
        imputations: int = IMPUTATIONS,
        by: str | None = None,
        scheduler: Any = None,
        progress: bool = True,
    ) -> Result | Repeated:
        """Fit the components to the study and answer the estimands.

        Args:
            seed: Fixes every random choice, whatever `n_jobs` is. The result records the one used.
            n_jobs: Workers; -1 is one per core.
            level: Of every interval.
            imputations: How many completed versions of a study with gaps are analysed and pooled.
            by: Repeat everything within each level of this column of the study's original table.
            scheduler: A Dask scheduler's address, or a client. Chains, folds and imputations then
                run on its workers.
            progress: Show progress on standard error.

        If it fails or is interrupted after the model was fitted, the error's attribute `finished`
        is a result with that fit and no estimates.
        """
        how = {"seed": seed, "n_jobs": n_jobs, "level": level, "imputations": imputations}
        asked = RunSettings(**how, by=by, scheduler=scheduler)  # type: ignore[arg-type]
        if not isinstance(study, Study):
            raise InputError("`run` takes a `Study`, which gives a table's columns their roles.")
        with asked.running(progress) as context:
            if by is None:
                return self.run_in(context, study, asked)
            return self._repeat(study, by, asked, context)

    def run_in(
        self,
        context: Context,
        study: Study,
        asked: RunSettings,
        details: bool = True,
        completed: Sequence[Study] = (),
    ) -> Result:
        """Run as part of other work, which supplies the seed, the workers and the progress.

        Without `details` the result has only its headline table. `completed` are the study's
        imputations, if they have been made.
        """
        self.check(study)
        return self._finish(self.prepare(study, asked, context, completed), context, details)

    def check(self, study: Study) -> None:
        """Refuse what does not go together, as far as that shows before a mapping is fitted."""
        filled = fill_roughly(study)
        if self.mapping is None:
            fit = composition.adjusted(Fit(study, (Member(filled),), self.components()))
            composition.check_all(fit, self.estimands)
        else:
            composition.check(self.mapping, filled)
            for component in (*self.estimands, *self.components().values()):
                composition.check_design(component, filled)

    def check_size(self, study: Study, asked: RunSettings, context: Context) -> None:
        """Refuse what would not fit in memory, as far as that shows before a mapping is fitted."""
        parts = [self.mapping] if self.mapping else [*self.components().values(), *self.estimands]
        members = asked.imputations if study.incomplete else 1
        check_memory(fill_roughly(study), parts, members, context)

    def _repeat(self, study: Study, by: str, asked: RunSettings, context: Context) -> Repeated:
        """Every level is checked before the first is fitted. They share one mapping."""
        parts, fits, results, shared = study.split(by), {}, {}, None
        if self.mapping is not None:
            self.check(study)
            shared = self._map(impute(study, 1, context.child("impute"))[0], context)
        for value, part in parts.items():
            try:
                self.check(part)
                fits[value] = self.prepare(part, asked, context.child(str(value)), (), shared)
            except InputError as error:
                raise InputError(
                    " ".join([f"Where {by} = {value}: {error}", *part.notes])
                ) from None
        gaps = int(study.original[by].isna().sum())
        try:
            for number, (value, fit) in enumerate(fits.items(), 1):
                context.say(f"{by} = {value} ({number} of {len(fits)})")
                results[value] = self._finish(fit, context.child(str(value)))
            told = [f"Dropped {gaps:,} rows without {by}."] * bool(gaps)
            return Repeated.of(study, by, results, told)
        except BaseException as error:
            done = {
                level: Result.of(r.fit, (), r.context, details=False)
                for level, r in results.items()
            }
            if done := done | ({value: error.finished} if hasattr(error, "finished") else {}):
                told = [f"Only {len(done)} of the {len(fits)} levels were fitted."]
                keep(error, Repeated.of(study, by, done, told * (len(done) < len(fits))))
            raise

    def components(self) -> dict[str, Component]:
        given = {role: getattr(self, role) for role in ("mapping", *composition.ROLES)}
        chosen = {role: one for role, one in given.items() if one is not None}
        return composition.with_defaults(chosen, self.estimands)

    def _map(self, completed: Study, context: Context) -> FittedMapping | None:
        return self.mapping.fit(completed, context.child("mapping")) if self.mapping else None

    def prepare(
        self,
        study: Study,
        asked: RunSettings,
        context: Context,
        completed: Sequence[Study] = (),
        fitted: FittedMapping | None = None,
    ) -> Fit:
        """Impute the gaps and map the exposures, unless that has been done."""
        self.check_size(study, asked, context)
        completed = completed or impute(study, asked.imputations, context.child("impute"))
        fitted = fitted or self._map(completed[0], context)
        members = members_of(completed, fitted)
        fit = Fit(study, members, self.components(), asked.level, len(completed), fitted, context)
        fit = composition.adjusted(fit)
        if self.mapping is not None:
            composition.check_all(fit, self.estimands)
            check_memory(
                fit.study, [*fit.components.values(), *self.estimands], len(members), context
            )
        return fit

    def _finish(self, fit: Fit, context: Context, details: bool = True) -> Result:
        if "model" not in fit.components:
            return Result.of(fit, self.estimands, context, {}, details)
        latest = collections.deque([sampling.fit_members(fit, context)], maxlen=1)
        try:
            fit, steered = sampling.converge(latest[0], self.estimands, context, latest.append)
            return Result.of(fit, self.estimands, context, steered, details)
        except BaseException as error:
            keep(error, Result.of(latest[0], (), context, details=False))
            raise
