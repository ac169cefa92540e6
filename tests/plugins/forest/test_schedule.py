import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import exposura as ex
from exposura_plugins.bart import BART
from exposura_plugins.forest import Term
from exposura_plugins.forest.kernels import compiling
from exposura_plugins.forest.schedule import Schedule
from helpers import linear_table


def test_extending_keeps_evenly_spaced_draws_of_the_same_chains():
    study, context = ex.Study(linear_table(50), "y", "a"), ex.Context()
    surface = BART(trees=5, max_sweeps=30_000).fit(study, context)
    while (longer := surface.extend(1.7, context)) is not None:
        before, after = surface.schedule, longer.schedule
        old, new = surface.noise.reshape(4, -1), longer.noise.reshape(4, -1)
        sweeps = after.warmup + after.thin * np.arange(1, after.draws + 1)
        earlier = (sweeps[sweeps <= before.sweeps] - before.warmup) // before.thin - 1
        assert np.array_equal(new[:, : len(earlier)], old[:, earlier])
        assert 250 <= new.shape[1] == after.draws <= 500
        surface = longer
    assert surface.schedule.sweeps == pytest.approx(30_000, abs=64)
    assert surface.schedule.warmup == pytest.approx(6000, abs=64)


def test_a_changed_callee_is_not_served_from_the_cache(tmp_path):
    shutil.copy(compiling.__file__, tmp_path)
    header = "from compiling import entry, kernel, announcing\n"
    (tmp_path / "caller.py").write_text(
        header + "from callee import inner\n@entry\ndef outer(): return inner()\n"
        "with announcing(print): print(outer())"
    )

    def answer(value, **environment):
        (tmp_path / "callee.py").write_text(header + f"@kernel\ndef inner(): return {value}")
        command = [sys.executable, "-B", str(Path(tmp_path, "caller.py"))]
        return subprocess.check_output(command, text=True, env=os.environ | environment).split("\n")

    assert answer(1)[0].startswith("Compiling") and answer(1)[0] == "1"
    assert answer(2)[1] == "2"
    shutil.rmtree(tmp_path / "__pycache__")
    (tmp_path / "__pycache__").touch()  # a file in the way stands in for a read-only disk
    nowhere = str(tmp_path / "__pycache__" / "cache")
    assert answer(3, XDG_CACHE_HOME=nowhere, NUMBA_CACHE_DIR=nowhere)[1] == "3"


def test_a_long_warmup_raises_the_default_cap_and_is_refused_against_a_given_one():
    terms = [Term(["a"], 1000)]
    assert Schedule.first(BART(warmup=5000), terms, 100_000).draws == 250
    with pytest.raises(ex.InputError, match="`max_sweeps`"):
        Schedule.first(BART(warmup=5000, max_sweeps=1000), terms, 100)
