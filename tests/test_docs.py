"""The manual's Python runs, and its config files are understood."""

import re
import runpy
import tomllib
from pathlib import Path

import pytest

import exposura as ex
from exposura.simulations import RiskFactors
from helpers import linear_table

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(language, containing=""):
    return [
        pytest.param(code, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, code in enumerate(
            re.findall(f"```{language}\n(.*?)```", page.read_text("utf-8"), re.S)
        )
        if containing in code
    ]


@pytest.mark.parametrize("code", blocks("python"))
def test_python_runs(code, capsys):
    exec(code, {"__name__": __name__})
    assert "print(" not in code or capsys.readouterr().out


@pytest.mark.parametrize("code", blocks("toml", "[study]"))
def test_config_is_understood(code, tmp_path):
    names = {"y": "rate", "a": "pm25", "b": "ozone", "x": "poverty", "group": "age"}
    linear_table().rename(columns=names).to_csv(tmp_path / "tracts.csv")
    RiskFactors().sample(200, 0).table.to_csv(tmp_path / "people.csv")
    (tmp_path / "analysis.toml").write_text(code)
    config = ex.read_config(tmp_path / "analysis.toml")
    config.analysis.check(config.study)
    assert list(config.study.exposures) == tomllib.loads(code)["study"]["exposures"]


def test_the_tutorials_script_and_config_ask_the_same(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = runpy.run_path(ROOT / "tutorials" / "mixture.py")
    (tmp_path / "mixture.toml").write_bytes((ROOT / "tutorials" / "mixture.toml").read_bytes())
    assert ex.read_config("mixture.toml").analysis == script["analysis"]
    assert (tmp_path / "mixture-results" / "response_curves_overall.png").exists()
