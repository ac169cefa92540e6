"""Never, former and current smokers and diabetes in NHANES 2017-2018, as three treatments: by
weighting, by TMLE and by a spline of the propensity scores, with balance and overlap.
"""

import exposura as ex

table = ex.examples.nhanes()  # or your own: ex.read_table("my_study.csv")
study = ex.Study(
    table, outcome="diabetes", exposures=["smoking"], covariates=["age", "sex", "race"]
)
analysis = ex.Analysis(
    model="gps_spline", estimands=["weighted_effects", "targeted_effects", "level_effects"]
)

if __name__ == "__main__":
    result = analysis.run(study, seed=1)
    print(result)
    result.write("smoking-results")

    # The effect on those who smoke now.
    print(result.estimate({"use": "targeted_effects", "target": "current"}))
