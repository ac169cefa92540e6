"""A fitted factor mapping: scoring rows, and what it reports."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
import pandas as pd

import exposura as ex
from exposura import Array
from exposura_plugins.quantiles import Limits, cut

from .gibbs import score_weights
from .preparing import Preparation

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_RHAT = 1.05
LEADING, NAMED = 0.45, 3  # the size of a loading that names its factor, and how many do


@ex.savable
@attrs.frozen(eq=False)
class Scoring(ex.FittedMapping):
    """Conditional-mean scores for one set of loadings. Drawing the scores would dilute effects."""

    preparation: Preparation
    loadings: Array
    weights: Array
    limits: list[list[float]]

    @classmethod
    def of(
        cls, preparation: Preparation, loadings: Array, noise: Array, levels: int, study: ex.Study
    ) -> "Scoring":
        weights = score_weights(loadings, noise)[0]
        scores = preparation.standardise(study.table) @ weights
        shares = np.arange(1, levels) / levels
        limits = np.quantile(scores, shares, axis=0, method="inverted_cdf", weights=study.weights)
        # A row's score must not cross a limit by rounding, so none lies on one.
        return cls(preparation, loadings, weights, (limits + 1e-9).T.tolist())

    @property
    def names(self) -> list[str]:
        return [f"factor_{k + 1}" for k in range(len(self.limits))]

    def scores(self, rows: pd.DataFrame) -> pd.DataFrame:
        values = self.preparation.standardise(rows) @ self.weights
        return pd.DataFrame(values, rows.index, self.names)

    def quantile(self, name: str, probability: float) -> Any:
        limits = self.limits[self.names.index(name)]
        return Limits({name: limits}).quantile(name, probability)

    def transform(self, rows: pd.DataFrame) -> pd.DataFrame:
        scores = self.scores(rows)
        pairs = zip(self.names, self.limits, strict=True)
        return scores.assign(**{n: cut(scores[n].to_numpy(), at) for n, at in pairs if at})


@ex.savable
@attrs.frozen(eq=False)
class Patterns(ex.FittedMapping):
    """The posterior mean's scoring, and that of some draws."""

    centre: Scoring
    drawn: Sequence[Scoring]
    draws: ex.Draws
    shares: Array
    collinear: list[str]
    study: ex.Study

    def transform(self, rows: pd.DataFrame) -> pd.DataFrame:
        return self.centre.transform(rows)

    def versions(self) -> Sequence[ex.FittedMapping]:
        return self.drawn or [self.centre]

    def labels(self) -> dict[str, str]:
        labels, names = {}, self.centre.preparation.names
        for number, (name, own) in enumerate(
            zip(self.centre.names, self.centre.loadings.T, strict=True), 1
        ):
            largest = np.argsort(-np.abs(own))[:NAMED]
            leading = [k for k in largest if abs(own[k]) >= LEADING] or largest[:1]
            words = [("low " if own[k] < 0 else "") + self.study.label(names[k]) for k in leading]
            labels[name] = f"{number}: {', '.join(words)}"
        return labels

    def describe(self) -> str:
        columns, count = self.centre.loadings.shape
        share = (self.centre.loadings**2).sum() / columns
        words = f"Factors of {columns} exposures: {count}, with {share:.0%} of their variance."
        if (rhat := self.draws.summary()["rhat"].max()) > MOST_RHAT:
            words += f" The loadings have not settled (R-hat {rhat:.2f}); try fewer factors."
        if self.collinear:
            words += (
                f" The other exposures all but determine {ex.listing(self.collinear)}. Totals "
                "beside their parts distort the factors; leave them out."
            )
        return words

    def findings(self, level: float) -> ex.Findings:
        centre, labels = self.centre, self.labels()
        keys = pd.MultiIndex.from_product([centre.preparation.names, centre.names])
        loadings = keys.to_frame(index=False, name=["variable", "factor"])
        loadings = loadings.join(self.draws.summary(level)).assign(estimate=centre.loadings.ravel())
        rotated = {"factor": centre.names, "label": list(labels.values())}
        variance = pd.DataFrame(rotated).assign(share=(centre.loadings**2).mean(axis=0))
        variance = variance.join(pd.Series(self.shares, name="principal_share"), how="outer")
        rows = self.study.table.reset_index(drop=True)
        scores = centre.scores(rows)
        if centre.limits[0]:
            scores = scores.join(centre.transform(rows).add_suffix("_level"))
        scores.insert(0, "row", self.study.table.index.to_flat_index())
        tables = {"loadings": loadings, "variance": variance, "scores": scores}
        if centre.limits[0]:
            limits = pd.DataFrame(centre.limits).rename(columns=lambda k: f"limit_{k + 1}")
            tables["variance"] = variance.join(limits)
        drawings: dict[str, ex.Drawing] = {"variance": _variance}
        drawings["loadings"] = partial(_heat_map, study=self.study)
        return ex.Findings((), tables, drawings)


def _heat_map(table: pd.DataFrame, study: ex.Study) -> "Figure":
    values = table.pivot_table("estimate", "variable", "factor", sort=False)
    sizes = values.abs().to_numpy()
    values = values.iloc[np.lexsort((-sizes.max(axis=1), sizes.argmax(axis=1)))]
    size = 3 + 0.55 * values.shape[1], 1 + 0.17 * len(values)
    figure, (axes,) = ex.figures.panels(1, "Varimax loadings", size)
    ex.figures.heat_map(axes, values.rename(index=study.label), "Loading", (-1, 1))
    return figure


def _variance(table: pd.DataFrame) -> "Figure":
    kept = table.dropna(subset="factor")
    figure, (left, right) = ex.figures.panels(2, "Explained variance", (4, 1.8 + 0.3 * len(kept)))
    colours = np.where(table["factor"].notna(), ex.figures.COLOURS[0], "0.7")
    left.bar(table.index + 1, 100 * table["principal_share"], color=list(colours))
    left.locator_params(axis="x", integer=True)
    left.set(xlabel="Principal axis (grey: left out)", ylabel="% of the exposures' variance")
    right.barh(kept["label"].map(ex.figures.wrap), 100 * kept["share"], color=ex.figures.COLOURS[0])
    right.set(xlabel="% after rotation", ylim=(len(kept) - 0.5, -0.5))
    return figure
