"""Five blood metals and total cholesterol in NHANES 2017-2018, by SepBART: their joint
effect, who is most affected, and each metal's curve. Values below a detection limit are imputed.
"""

import exposura as ex

table = ex.examples.nhanes()  # or your own: ex.read_table("my_study.csv")
study = ex.Study(
    table,
    outcome="cholesterol",
    exposures=["lead", "cadmium", "mercury", "selenium", "manganese"],
    covariates=["age", "sex", "smoking"],
    missing="drop",
    detection_limits={"cadmium": 0.1, "mercury": 0.28},
)
analysis = ex.Analysis(
    model="sepbart", estimands=["average_effect", "heterogeneity_importance", "response_curves"]
)

if __name__ == "__main__":
    result = analysis.run(study, seed=1, imputations=4)
    print(result)
    result.write("metals-results")

    # Another question, of the same fit: what if no one had more than 1 µg/dL of lead?
    capped = {"use": "average_effect", "intervention": ex.Cap({"lead": 1}), "reference": "observed"}
    print(result.estimate(capped))
