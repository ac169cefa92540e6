"""Running the chains of a tree model on a study."""

import attrs
import numpy as np
from scipy.special import ndtri

import exposura as ex

from .chain import Chain, plant
from .clustering import in_layers
from .draws import join, select
from .encoding import Encoding
from .kernels.compiling import announcing
from .kernels.layout import Inputs, Integers, Outcome, Stored
from .model import ForestModel
from .schedule import Schedule

ROUGH_ROWS = 1000
LEAST_ROUGH_NOISE = 1e-3  # below this, float32 could not follow the residuals


@ex.savable
@attrs.frozen(eq=False)
class Form:
    """The forest is (outcome - `centre`) / `spread`, or the probit of the risk less `centre`."""

    encoding: Encoding
    centre: float
    spread: float
    probit: bool


@attrs.frozen(eq=False)
class Sampler:
    """The encoded data and the chains, which is all that it takes to sample on.

    Attributes:
        order: Of the study's rows in `inputs` and `outcome`.
    """

    form: Form
    order: slice | Integers
    inputs: Inputs
    outcome: Outcome
    schedule: Schedule
    chains: tuple[Chain, ...]

    @classmethod
    def prepare(cls, model: ForestModel, study: ex.Study, context: ex.Context) -> "Sampler":
        terms, values = model.terms(study), study.outcomes
        encoding = Encoding.of(terms, study.table)
        if study.binary:
            centre, spread = float(ndtri((values.sum() + 0.5) / (len(values) + 1))), 1.0
        else:
            centre, spread = float(values.mean()), float(values.std()) or 1.0
            values = (values - centre) / spread
        noise = _rough_noise(study)
        order, clusters = in_layers(study, noise)
        outcome = Outcome(values[order].astype(np.float32), study.binary, centre, noise, clusters)
        count = model.chain_count(context)
        generators = [context.rng(f"chain {number}") for number in range(count)]
        chains = tuple(Chain(plant(encoding, rng, clusters), rng) for rng in generators)
        schedule = Schedule.first(model, terms, len(study), count * context.members)
        form, inputs = Form(encoding, centre, spread, study.binary), study.table.iloc[order]
        return cls(form, order, encoding.encode(inputs), outcome, schedule, chains)

    def moved_to(self, study: ex.Study, context: ex.Context) -> "Sampler":
        """The same trees, with new random streams, facing the same rows with other predictors."""
        chains = (Chain(c.forest, context.rng(f"chain {k}")) for k, c in enumerate(self.chains))
        inputs = self.form.encoding.encode(study.table.iloc[self.order])
        return attrs.evolve(self, inputs=inputs, chains=tuple(chains))

    def start(self, context: ex.Context) -> tuple["Sampler", Stored]:
        """Warm up and keep the first draws, chain after chain."""
        sampler, stores = self._run(self.schedule.warmup, self.schedule.draws, "Sampling", context)
        return sampler, join(stores)

    def resume(
        self, stored: Stored, schedule: Schedule, context: ex.Context
    ) -> tuple["Sampler", Stored]:
        """Follow a longer schedule, keeping those of the stored draws that it still wants."""
        before = self.schedule
        title = f"Not yet converged: sampling on to {schedule.sweeps:,} sweeps"
        new = (schedule.sweeps - before.sweeps) // schedule.thin
        back = np.arange(schedule.draws - new) * (schedule.thin // before.thin)
        sampler, stores = attrs.evolve(self, schedule=schedule)._run(0, new, title, context)
        kept = [select(stored, (k + 1) * before.draws - 1 - back) for k in range(len(stores))]
        return sampler, join([part for pair in zip(kept, stores, strict=True) for part in pair])

    def _run(
        self, warmup: int, draws: int, title: str, context: ex.Context
    ) -> tuple["Sampler", list[Stored]]:
        thin, inputs, outcome = self.schedule.thin, self.inputs, self.outcome

        def run(chain: Chain, context: ex.Context) -> tuple[Chain, Stored]:
            if warmup:
                chain, _ = chain.run(inputs, outcome, warmup, 0, context.advance)
            return chain.run(inputs, outcome, draws * thin, thin, context.advance)

        total = len(self.chains) * (warmup + draws * thin)
        with announcing(context.say), context.task(title, total) as counted:
            chains, stores = zip(*counted.map(run, self.chains, remote=True), strict=True)
        return attrs.evolve(self, chains=chains), list(stores)


def _rough_noise(study: ex.Study) -> float:
    """The share of the outcome's variance that a linear fit leaves, as BART's noise prior asks."""
    part = study.take(np.arange(0, len(study), 1 + len(study) // ROUGH_ROWS))
    features, values = part.scores(study.predictors), part.outcomes - part.outcomes.mean()
    features -= features.mean(axis=0)
    if (spare := len(part) - features.shape[1] - 1) < 10 or not values.any():
        return 1.0
    residuals = values - features @ np.linalg.lstsq(features, values)[0]
    return float(np.clip(residuals @ residuals / spare / values.var(), LEAST_ROUGH_NOISE, 1))
