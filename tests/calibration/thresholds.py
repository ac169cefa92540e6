"""Threshold searches on simulated studies: python tests/calibration/thresholds.py --help"""

import argparse
import time

import exposura as ex
from exposura.simulations import Thresholds, evaluate_regions

CASES = [f"{name} {rows}" for name in ("discrete", "continuous", "smooth") for rows in (500, 2000)]
PAPER = {"widen": False, "caution": 0, "settle": False}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", default=[*CASES, "null 500"], help="design and rows")
    parser.add_argument("--learner", default="glm", help="which is right in these designs")
    parser.add_argument("--paper", action="store_true", help="the paper's own recipe")
    parser.add_argument("--replicates", type=int, default=200)
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()
    for case in options.cases:
        design, rows = case.split()
        asked = {"use": "regional_effect", "objective": "max", **(PAPER if options.paper else {})}
        analysis = ex.Analysis(
            propensity=options.learner,
            regression=options.learner,
            search={"use": "greedy", "familywise": not options.paper},
            estimands=asked | ({"cuts": "all"} if design == "null" else {}),
        )
        began, shared = (
            time.process_time(),
            {"replicates": options.replicates, "seed": options.seed},
        )
        found = evaluate_regions(
            analysis, Thresholds(design), rows=int(rows), progress=False, **shared
        )
        print(f"\n{case}: {(time.process_time() - began) / len(found):.1f} CPU s a replicate")
        print(found.agg(["mean", "sem"]).round(3).to_string(), flush=True)
