"""Eight nutrients and BMI in NHANES 2017-2018. Factors turn them into dietary patterns, each cut
into thirds, and a causal forest gives the effect of each step.
"""

import exposura as ex

table = ex.examples.nhanes()  # or your own: ex.read_table("my_study.csv")
study = ex.Study(
    table,
    outcome="bmi",
    exposures=[
        "protein",
        "carbohydrate",
        "sugars",
        "fibre",
        "saturated_fat",
        "monounsaturated_fat",
        "polyunsaturated_fat",
        "dietary_cholesterol",
    ],
    covariates=["energy", "age", "sex", "race"],
    missing="drop",
)
analysis = ex.Analysis(
    mapping={"use": "factors", "factors": 2, "log": True, "energy": "energy"},
    model="causal_forest",
    estimands=["level_effects"],
)

if __name__ == "__main__":
    result = analysis.run(study, seed=1)
    print(result)
    result.write("diet-results")

    # Do the steps of the first pattern differ by sex?
    print(result.estimate({"use": "conditional_effect", "steps": "factor_1", "by": "sex"}))
