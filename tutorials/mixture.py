"""A whole mixture analysis from Python. mixture.toml asks the same of a file."""

import exposura as ex
from exposura.simulations import Mixture
from exposura_plugins.effects import AverageEffect, ConditionalEffect
from exposura_plugins.sepbart import SepBART

# Put your own data here: table = ex.read_table("my_study.csv")
table = Mixture("strong").sample(800, seed=0).table
table.to_csv("mixture.csv", index=False)
study = ex.Study(
    table,
    outcome="y",
    exposures=["w1", "w2", "w3", "w4", "w5"],
    covariates=["x1", "x2", "x3", "x4", "x5"],
)

analysis = ex.Analysis(
    model=SepBART(),
    estimands=[
        AverageEffect(ex.Quantile(0.75), ex.Quantile(0.25)),
        ConditionalEffect(by="x1"),
        "heterogeneity_importance",
        "response_curves",
        "positivity",
    ],
)
result = analysis.run(study, seed=1)
print(result)
result.write("mixture-results")

# Another question, of the same fit.
print(result.estimate(AverageEffect(ex.Cap({"w1": 1.0}), ex.Observed())))
