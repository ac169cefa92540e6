"""Risk factors for diabetes in NHANES 2017-2018, by BART: risk ratios, the fraction of cases that a
low-risk profile would avert, and its Shapley values. For a case-control file, add `prevalence`.
"""

import exposura as ex

table = ex.examples.nhanes()  # or your own: ex.read_table("my_study.csv")
study = ex.Study(
    table,
    outcome="diabetes",
    exposures=["bmi", "hdl", "systolic"],
    covariates=["age", "sex", "race"],
    missing="drop",
)
analysis = ex.Analysis(
    model="bart", estimands=["relative_risks", "attributable_fraction", "shapley"]
)

if __name__ == "__main__":
    result = analysis.run(study, seed=1)
    print(result)
    result.write("diabetes-results")

    # The fraction for a profile that is given.
    print(result.estimate({"use": "attributable_fraction", "profile": {"bmi": 24, "hdl": 60}}))
