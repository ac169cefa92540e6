"""The manual's Python runs, and its config files are understood."""

import re
import runpy
import tomllib
from pathlib import Path

import pandas as pd
import pytest

import exposura as ex
from exposura import demos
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
def test_python_runs(code, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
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


@pytest.mark.parametrize("name", ["metals", "smoking", "diet", "limits", "diabetes"])
def test_a_tutorials_script_and_demo_ask_the_same_in_15_lines(name, tmp_path):
    script, demo = runpy.run_path(ROOT / "tutorials" / f"{name}.py"), demos.find(name)
    config = ex.read_config(demo.write(tmp_path))
    assert config.analysis == script["analysis"]
    pd.testing.assert_frame_equal(config.study.table, script["study"].table)
    config.analysis.check(config.study)
    assert len(re.findall("^[^#\n]", demo.config, re.M)) <= 15
