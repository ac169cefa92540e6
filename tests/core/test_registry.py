import subprocess
import sys
from importlib.metadata import EntryPoint

import pytest

import exposura as ex
from exposura.registry import Registry


def test_broken_and_clashing_plugins_take_nothing_down(tmp_path, monkeypatch):
    hook = "import exposura as ex\n@ex.hookimpl\ndef exposura_components():\n    "
    modules = {
        "a_unimportable": "import no_such_package",
        "b_raising": hook + "raise RuntimeError('no licence')",
        "c_hookless": "",
        "d_junk": hook + "return [int]",
        "z_clash": hook + "from exposura_plugins.regression import GLM; return [GLM]",
    }
    for name, source in modules.items():
        (tmp_path / f"{name}.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    points = [EntryPoint(name, name, "exposura") for name in modules]
    found = Registry([*points, EntryPoint("e_good", "exposura_plugins.regression", "exposura")])
    assert found.entries["model"]["glm"].plugin.endswith("e_good")
    causes = [
        "no_such_package",
        "no licence",
        "no `exposura_components`",
        "<class 'int'>",
        "repeats the model",
    ]
    for name, cause, problem in zip(modules, causes, found.problems, strict=True):
        assert name in problem and cause in problem


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": "sepbrat"}, "Did you mean 'sepbart'"),
        ({"model": {"use": "bart", "tree": 5}}, "'bart'.*Did you mean 'trees'"),
        ({"model": {"use": "bart", "trees": 2.5}}, "`trees` must be a whole number"),
        ({"model": {"trees": 5}}, "names it with `use`"),
        ({"estimands": ["bart"]}, "Unknown estimand 'bart'"),
        ({"estimands": []}, "at least one estimand"),
    ],
)
def test_bad_components_are_refused_when_built(settings, message):
    with pytest.raises(ex.InputError, match=message):
        ex.Analysis(**settings)


def test_listing_plugins_imports_nothing_heavy():
    script = (
        "import sys; from exposura.cli import main; main(['plugins']); "
        "assert not {'numba', 'sklearn', 'matplotlib'} & set(sys.modules)"
    )
    listed = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert b"sepbart" in listed.stdout and b"average_effect" in listed.stdout
