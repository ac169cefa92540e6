"""Reruns the evidence in the manual: python tests/rerun.py benchmarks, or calibration

A peer that is not installed is passed over, and a script that fails does not stop the rest.
"""

import subprocess
import sys
from pathlib import Path

if sys.argv[1:] not in (["benchmarks"], ["calibration"]):
    sys.exit(__doc__)
failed = []
for script in sorted((Path(__file__).parent / sys.argv[1]).glob("*.py")):
    if script.stem != "common":
        print(f"\n{script.name}", flush=True)
        failed += [script.name] * bool(subprocess.run([sys.executable, script]).returncode)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
