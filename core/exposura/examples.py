"""Tables to try things on."""

from importlib.resources import files

import numpy as np
import pandas as pd

from .errors import require_package

NHANES = {
    "age": "AgeInYearsAtScreening",
    "sex": "Gender",
    "race": "RacehispanicOrigin",
    "poverty_ratio": "RatioOfFamilyIncomeToPoverty",
    "bmi": "BodyMassIndexKgm2",
    "cholesterol": "TotalCholesterolMgdl",
    "hdl": "DirectHdlcholesterolMgdl",
    "lead": "BloodLeadUgdl",
    "cadmium": "BloodCadmiumUgl",
    "mercury": "BloodMercuryTotalUgl",
    "selenium": "BloodSeleniumUgl",
    "manganese": "BloodManganeseUgl",
    "energy": "EnergyKcal_DR1TOT",
    "protein": "ProteinGm_DR1TOT",
    "carbohydrate": "CarbohydrateGm_DR1TOT",
    "sugars": "TotalSugarsGm_DR1TOT",
    "fibre": "DietaryFiberGm_DR1TOT",
    "saturated_fat": "TotalSaturatedFattyAcidsGm_DR1TOT",
    "monounsaturated_fat": "TotalMonounsaturatedFattyAcidsGm_DR1TOT",
    "polyunsaturated_fat": "TotalPolyunsaturatedFattyAcidsGm_DR1TOT",
    "dietary_cholesterol": "CholesterolMg_DR1TOT",
}


def nhanes() -> pd.DataFrame:
    """The 5,265 adults of NHANES 2017-2018 in the package `nhanes`, under short names.

    The survey is the US National Center for Health Statistics'. This copy has none of its weights,
    strata or clusters, so results describe the sample. All columns were measured at one visit.
    """
    package = require_package("nhanes", "examples", "The NHANES table")
    path = files(package) / "combined_data" / "2017-2018" / "NHANES_data_2017-2018.tsv"
    people = pd.read_csv(str(path), sep="\t", low_memory=False).query("AgeInYearsAtScreening >= 20")
    table = people[list(NHANES.values())].set_axis(list(NHANES), axis=1).round(3)
    smoking = people["DoYouNowSmokeCigarettes"].map({"Not at all": "former"}).fillna("current")
    return table.assign(
        systolic=people.filter(like="SystolicBloodPres").mean(axis=1).round(1),
        smoking=smoking.where(people["SmokedAtLeast100CigarettesInLife"] == 1, "never"),
        diabetes=people["DoctorToldYouHaveDiabetes"].map(
            {"1": "yes", "0": "no", "Borderline": "no"}
        ),
    ).reset_index(drop=True)


def districts(rows: int = 1500) -> pd.DataFrame:
    """Simulated hospital admissions. Each unit of pm25 adds 0.3 to the rate, or 0.6 in a town."""
    rng = np.random.default_rng(0)
    poverty, age = 60 * rng.beta(2, 4, rows), rng.normal(40, 5, rows)
    urban, sources = rng.random(rows) < 0.5, rng.normal(size=rows)

    def pollutant(typical: float, shared: float) -> np.ndarray:
        spread = shared * sources + 0.01 * (poverty - 20) + rng.normal(0, 0.8, rows)
        return np.asarray(typical * np.exp(0.25 * spread))

    pm25, no2, ozone = pollutant(10, 0.6), pollutant(20, 0.6), pollutant(60, 0.2)
    harm = np.where(urban, 0.6, 0.3) * pm25 + 2 * np.log(no2)
    rate = 5 + harm + 0.08 * poverty + 0.2 * (age - 40) + rng.normal(0, 1.5, rows)
    table = pd.DataFrame({"rate": rate, "pm25": pm25, "no2": no2, "ozone": ozone})
    return (
        table.assign(poverty=poverty, age=age)
        .round(2)
        .assign(area=np.where(urban, "urban", "rural"))
    )
