"""The SepBART paper's comparison: python tests/calibration/comparators.py [REPLICATES]"""

import sys

import exposura as ex
from exposura.simulations import Mixture, evaluate

MODELS = {
    "bkmr": {"warmup": 300, "draws": 250},
    "bart": {"warmup": 1000, "draws": 250, "thin": 8},
    "softbart": {"warmup": 600, "draws": 250, "thin": 4},
    "sepbart": {"warmup": 600, "draws": 250, "thin": 4},
}
ASKED = {"use": "conditional_effect", "intervention": ex.Set(0.5), "reference": ex.Set(-0.5)}

print("scenario  model      RMSE  coverage  width")
for scenario in ("none", "moderate", "strong"):
    for name, settings in MODELS.items():
        analysis = ex.Analysis(model={"use": name, "chains": 1, **settings}, estimands=ASKED)
        how = {"replicates": int(sys.argv[1]) if sys.argv[1:] else 30, "seed": 2027}
        summary = evaluate(analysis, Mixture(scenario), **how, progress=False).summary
        line = "{rmse:.3f}  {coverage:.2f} ({coverage_se:.2f})  {width:.2f}"
        print(f"{scenario:10}{name:10}", line.format(**summary.iloc[-1]), flush=True)
