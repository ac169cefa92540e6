"""The effect of AVX-512, of more rows and of a second core: python tests/benchmarks/machine.py"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from common import cpu_seconds, friedman, friedman_study
from components import Steps, measure
from threadpoolctl import threadpool_limits

import exposura as ex
from exposura.simulations import Mixture

SHORT = {"warmup": 100, "draws": 100}
ANALYSES = {
    "sepbart": (5000, {"model": {"use": "sepbart", **SHORT}}),
    "bart": (20_000, {"model": {"use": "bart", **SHORT, "thin": 4}}),
    "bkmr": (5000, {"model": {"use": "bkmr", **SHORT, "thin": 1}}),
    "bkmr, large": (20_000, {"model": {"use": "bkmr", **SHORT, "thin": 2}}),
    "targeted_effects, large": (500_000, {"estimands": "targeted_effects"}),
    "targeted_effects": (50_000, {"estimands": "targeted_effects"}),
    "targeted_effects, small": (5000, {"estimands": "targeted_effects"}),
    "regional_effect": (20_000, {"estimands": "regional_effect"}),
}
AVX2 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENBLAS_CORETYPE": "Haswell",
}


def cores():
    for name, (rows, parts) in ANALYSES.items():
        seconds = []
        for size, workers in [(300, 1), (rows, 1), (rows, 2)]:
            steps = Steps(size, "narrow", ".", workers)
            study = steps.study(arms="targeted" in name)
            seconds.append(measure(lambda s=steps, t=study, p=parts: s.run(t, **p))[0])
        one, two = seconds[1:]
        print(f"{name:24}{rows:7,} rows: {one:.1f} s, {two:.1f} s: {one / two:.2f}x", flush=True)


def growth():
    """More rows support larger trees, so one forest is also timed on ever more of the same rows."""
    large = Steps(500_000, "narrow", ".", 1).study()
    for name in ("bart", "softbart", "tsbart", "sepbart"):
        model = ex.build("model", {"use": name, "chains": 1, "warmup": 0, "draws": 100})
        chain = None
        for rows in (500_000, 50_000, 5000):
            study = large.take(np.arange(rows))
            seconds, surface = cpu_seconds(partial(model.fit, study, ex.Context(1)))
            sampler, shape = surface.sampler, surface.stored.columns
            chain = chain or sampler.chains[0]
            given = sampler.inputs, sampler.outcome, 5, 0, lambda sweeps: None
            same = min(cpu_seconds(partial(chain.run, *given))[0] for _ in range(3))
            leaves = (shape < 0).sum() / ((shape < 0).sum() - (shape >= 0).sum())
            print(f"{name:10}{rows:8,} rows: {10 * seconds:.3g} ms a sweep, ", end="")
            print(f"{leaves:.2f} leaves; {200 * same:.3g} ms with the largest trees", flush=True)


def sweeps():
    """`bkmr` gets the SepBART paper's five exposures, whose rough surface takes most knots."""
    kernel, trees = Mixture("none").sample(2000, 1), friedman_study(friedman(5000, 1))
    for name, study in {"bart": trees, "softbart": trees, "sepbart": trees, "bkmr": kernel}.items():
        model = ex.build(
            "model", {"use": name, "chains": 1, "warmup": 500, "draws": 100, "thin": 5}
        )
        ex.build("model", {"use": name, "warmup": 1, "draws": 2}).fit(study, ex.Context())
        seconds, _ = cpu_seconds(lambda m=model, s=study: m.fit(s, ex.Context()))
        print(f"{name:10}{len(study):6,} rows: {seconds:.3g} ms a sweep", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        sweeps()
        if not sys.argv[1:]:
            print("With AVX2 alone:", flush=True)
            with tempfile.TemporaryDirectory() as cache:
                settings = os.environ | AVX2 | {"NUMBA_CACHE_DIR": cache}
                for script in ([__file__, "sweeps"], [Path(__file__).with_name("mixing.py")]):
                    subprocess.run([sys.executable, *script], env=settings, check=True)
            growth()
            cores()
