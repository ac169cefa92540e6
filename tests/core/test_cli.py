import signal
import subprocess
import sys

import pandas as pd
import pytest

from exposura.cli import main
from helpers import agrees, linear_table, run

CONFIG = """
data = "data.csv"
seed = 1
[study]
outcome = "y"
exposures = ["a", "b"]
covariates = ["x", "group"]
[model]
use = "glm"
"""


@pytest.fixture
def config(tmp_path):
    linear_table().to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "analysis.toml").write_text(CONFIG)
    return tmp_path / "analysis.toml"


def test_a_config_file_gives_what_python_gives(config, tmp_path):
    main(["run", str(config), "--out", str(tmp_path / "out")])
    written = pd.read_csv(tmp_path / "out" / "results.csv")
    table = run(linear_table(), "glm", exposures=["a", "b"], covariates=["x", "group"]).table
    assert list(written.columns) == list(table.columns)
    numbers = ["estimate", "se", "lower", "upper"]
    assert written[numbers].to_numpy() == pytest.approx(table[numbers].to_numpy())


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seed", "sead", "Did you mean 'seed'"),
        ("seed = 1", "level = 95", "`level` must be a number above 0 and below 1"),
        ("covariates", "covariate", "Did you mean 'covariates'"),
        ('outcome = "y"', "", "value for 'outcome'"),
        ("data.csv", "absent.csv", "Cannot read"),
        ("[model]", "[model", "not a TOML file"),
    ],
)
def test_mistakes_get_one_clear_line_and_spare_earlier_output(config, capsys, old, new, message):
    results = config.with_name("analysis-results") / "results.csv"
    results.parent.mkdir()
    results.write_text("earlier")
    config.write_text(CONFIG.replace(old, new))
    with pytest.raises(SystemExit, match="^1$"):
        main(["run", str(config)])
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and results.read_text() == "earlier"


def test_users_text_stays_text(config, capsys):
    linear_table().rename(columns={"a": "=cmd|[red]"}).to_csv(config.with_name("data.csv"))
    extra = '[[estimands]]\nuse = "conditional_effect"\nlabel = "@../[/b]"'
    config.write_text(CONFIG.replace('"a"', '"=cmd|[red]"') + extra)
    main(["run", str(config)])
    folder = config.with_name("analysis-results")
    written = pd.read_csv(folder / "results.csv").iloc[0]
    assert written["label"] == "'@../[/b]" and written["intervention"].startswith("'=cmd|[red] = ")
    assert (folder / "b_rows.csv").exists()
    assert "=cmd|[red]" in capsys.readouterr().out


def test_the_demo_finds_its_own_truth(tmp_path):
    main(["demo", "--out", str(tmp_path)])
    table = pd.read_csv(tmp_path / "results.csv").set_index("subgroup")
    assert table["converged"].all()
    assert agrees(table.loc["area = rural"], -0.6, 0.1) and agrees(
        table.loc["area = urban"], -1.2, 0.1
    )


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize("workers", ["1", "2"])
def test_ctrl_c_stops_an_endless_run(config, workers):
    config.write_text(CONFIG.replace('"glm"', '"sepbart"\nwarmup = 1_000_000_000\ndraws = 10'))
    command = [sys.executable, "-m", "exposura", "run", str(config), "--n-jobs", workers]
    restore = lambda: signal.signal(signal.SIGINT, signal.default_int_handler)  # noqa: E731
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=restore
    ) as process:
        try:
            next(line for line in process.stderr if line.startswith("Sampling"))
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
            assert process.stderr.read().strip() == "Interrupted."
        finally:
            process.kill()


def test_results_never_replace_the_data(config, capsys):
    data = config.with_name("data.csv").rename(config.with_name("results.csv"))
    before = data.read_bytes()
    config.write_text(CONFIG.replace("data.csv", "results.csv"))
    with pytest.raises(SystemExit, match="^1$"):
        main(["run", str(config), "--out", str(config.parent)])
    assert "would replace the data" in capsys.readouterr().err and data.read_bytes() == before
