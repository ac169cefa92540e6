"""A fixed region's effect beside R's tmle, given the same nuisance fits. It needs Rscript."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import exposura as ex
from exposura.simulations import Thresholds
from exposura_plugins.thresholds.effects import Nuisances

SCRIPT = """d <- read.csv(commandArgs(TRUE)[1])
fit <- tmle::tmle(d$y, d$inside, d["age"], Q = cbind(d$y * 0 + mean(d$y), d$q), g1W = d$g,
                  evalATT = FALSE)
influence <- fit$estimates$IC$IC.EY1 - d$y
cat(fit$estimates$EY1$psi - mean(d$y), sd(influence) / sqrt(nrow(d)))"""

if not shutil.which("Rscript"):
    print("Passed over: there is no Rscript.")
    raise SystemExit
for name, rule in {"continuous": "a1 > 2", "discrete": "a1 > 4 and a2 > 3"}.items():
    study, glm = Thresholds(name).sample(2000, 0), ex.build("learner", "glm")
    inside = ex.Region.of(rule).contains(study.table)
    g, q = Nuisances.of(study, inside, glm, glm, ex.Context()).predict(study.table)
    with tempfile.TemporaryDirectory() as folder:
        study.table.assign(inside=inside * 1, g=g, q=q).to_csv(data := Path(folder, "fits.csv"))
        Path(folder, "run.R").write_text(SCRIPT)
        printed = subprocess.check_output(["Rscript", Path(folder, "run.R"), data], text=True)
    asked = {"use": "regional_effect", "region": rule, "folds": 1}
    ours = ex.Analysis(propensity=glm, regression=glm, estimands=asked).run(study).table
    both = {"ours": ours[["estimate", "se"]].iloc[0], "tmle": np.float64(printed.split()[-2:])}
    print(rule, pd.DataFrame(both), sep="\n")
