"""Reruns the evidence in the manual: python tests/rerun.py benchmarks|calibration [SCRIPT ...]

A peer that is not installed is passed over, and a script that fails does not stop the rest.
"""

import subprocess
import sys
from pathlib import Path

if sys.argv[1:2] not in (["benchmarks"], ["calibration"]):
    sys.exit(__doc__)
folder, failed = Path(__file__).parent / sys.argv[1], []
for name in sys.argv[2:] or sorted({path.stem for path in folder.glob("*.py")} - {"common"}):
    print(f"\n{name}", flush=True)
    failed += [name] * bool(subprocess.run([sys.executable, folder / f"{name}.py"]).returncode)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
