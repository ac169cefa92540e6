"""A new tree model, declared from the public terms and compared with BART by simulation."""

import attrs

import exposura as ex
from exposura.simulations import Mixture, evaluate
from exposura_plugins.forest import ForestModel, Term, Wave


@attrs.frozen(kw_only=True)
class Additive(ForestModel):
    """A smooth curve for each exposure, which the covariates may bend, and no joint effects."""

    name = "additive"
    exposure_kinds = ("continuous",)

    trees: int = ex.settings.count(20)

    def terms(self, study):
        baseline = Term(study.covariates, 50, soft=True, learn_scale=True)
        # A wave multiplies each tree of the covariates by a random smooth function of one exposure.
        curves = [
            attrs.evolve(baseline, trees=self.trees, wave=Wave(name), scale=0.3)
            for name in study.exposures
        ]
        return [baseline, *curves]


if __name__ == "__main__":
    scenario, short = Mixture("strong"), {"chains": 1, "warmup": 300, "draws": 200}
    asked = {"use": "conditional_effect", "intervention": ex.Set(0.5), "reference": ex.Set(-0.5)}
    for name, model in {"additive": Additive(**short), "bart": {"use": "bart", **short}}.items():
        analysis = ex.Analysis(model=model, estimands=asked)
        summary = evaluate(analysis, scenario, rows=1000, replicates=10).summary
        print(name, summary[["over", "bias", "rmse", "coverage", "width"]].round(2), sep="\n")
