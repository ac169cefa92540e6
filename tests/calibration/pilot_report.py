"""The pilot report's workflow with its own settings, on three of its random resamples."""

from pathlib import Path

import pandas as pd

import exposura as ex
from exposura.simulations import resample_case_control

EXPOSURES = ["sbp", "smoker_current", "hdl_c", "tot_chol", "bp_treated"]
MISSING = dict.fromkeys(EXPOSURES, "impute_without_outcome") | {"smoker_current": "level"}
ODDS = {"approximation": "odds_ratio"}
ESTIMANDS = [
    {"use": "relative_risks", **ODDS},
    {"use": "attributable_fraction", "split": 0, **ODDS},
    {"use": "shapley", "split": 0, "game": "donor", "samples": 2, **ODDS},
]
DATA = Path(__file__).parents[3] / "shared" / "data" / "nhanes_diabetes_pilot.csv"

if not DATA.exists():
    print("Passed over: the shared data are not beside this checkout.")
    raise SystemExit
table = ex.read_table(DATA)
study = ex.Study(table, "diabetes", EXPOSURES, ["age", "sex", "race"], missing=MISSING)
analysis = ex.Analysis(model={"use": "bart", "draws": 50, "thin": 8}, estimands=ESTIMANDS)
found = {}
for seed in range(3):
    resample = resample_case_control(study, 2027, 2696, prevalence=0.032, seed=seed)
    result = analysis.run(resample, seed=seed, imputations=1, progress=False)
    found[seed] = result.table.set_index(["estimand", "variable"])["estimate"]
print(pd.DataFrame(found).round(3))
