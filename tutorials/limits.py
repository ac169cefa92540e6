"""Five blood metals and total cholesterol in NHANES 2017-2018: which limits on them would lower it
most? Each fold finds a rule, and the other rows estimate its effect.
"""

import exposura as ex

table = ex.examples.nhanes()  # or your own: ex.read_table("my_study.csv")
study = ex.Study(
    table,
    outcome="cholesterol",
    exposures=["lead", "cadmium", "mercury", "selenium", "manganese"],
    covariates=["age", "sex", "race", "smoking"],
    missing="drop",
)
analysis = ex.Analysis(
    search={"use": "greedy", "max_depth": 2},
    estimands=[{"use": "regional_effect", "objective": "min"}],
)

if __name__ == "__main__":
    result = analysis.run(study, seed=1)
    print(result)
    result.write("limits-results")

    # The effect of a limit that is given.
    print(result.estimate({"use": "regional_effect", "region": "lead <= 1"}))
