"""One table in every format gives one result."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import exposura as ex
from exposura.cli import main
from helpers import linear_table

TABLE = linear_table(80).round(4).replace({"group": {"west": "None"}})
TABLE = TABLE.assign(b=TABLE["b"].clip(0), x=TABLE["x"].mask(TABLE.index == 3))
CODES = {"None": 1, "north": 2, "south": 3}
LABELS = {"variable_value_labels": {"group": {code: name for name, code in CODES.items()}}}
CODED = TABLE.assign(group=TABLE["group"].map(CODES))
WRITERS = {
    "t.tsv": lambda path: TABLE.to_csv(path, sep="\t"),
    "t.xlsx": lambda path: TABLE.to_excel(path, index=False),
    "t.parquet": TABLE.to_parquet,
    "T.XPT": lambda path: pyreadstat.write_xport(TABLE, path),
    "t.dta": lambda path: pyreadstat.write_dta(CODED, path, **LABELS),
    "t.sav": lambda path: pyreadstat.write_sav(CODED, path, **LABELS),
}


def study_of(table):
    return ex.Study(table, "y", ["a", "b"], ["x", "group"])


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_study(name, tmp_path):
    WRITERS[name](tmp_path / name)
    found = study_of(ex.read_table(tmp_path / name)).table
    pd.testing.assert_frame_equal(found, study_of(TABLE).table, rtol=1e-12, atol=0)


@pytest.mark.parametrize("name", ["table.xls", "table.sas7bdat"])
def test_formats_that_python_does_not_write(name):
    """They hold table.csv, as xlwt and R's haven wrote it."""
    found, text = (
        ex.read_table(Path(__file__).parents[1] / "files" / n) for n in (name, "table.csv")
    )
    pd.testing.assert_frame_equal(study_of(found).table, study_of(text).table, rtol=1e-12, atol=0)


@pytest.mark.parametrize("name", [*list(WRITERS)[1:], "t.xls", "t.sas7bdat"])
def test_a_damaged_file_is_named(name, tmp_path):
    (tmp_path / name).write_text("y,a\n1,2\n")
    with pytest.raises(ex.InputError, match=f"Cannot read .*{name}: it is no sound"):
        ex.read_table(tmp_path / name)


def test_sheets_and_titles_are_asked_about(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "t.xlsx") as book:
        TABLE.to_excel(book, sheet_name="people", index=False, startrow=2)
        book.sheets["people"]["A1"] = "Table S1"
        TABLE[:2].to_excel(book, sheet_name="notes")
    with pytest.raises(ex.InputError, match="Set `sheet` to one of: 'people', 'notes'"):
        ex.read_table(path)
    with pytest.raises(ex.InputError, match="Set `skip`"):
        ex.read_table(path, sheet="people")
    assert study_of(ex.read_table(path, sheet="people", skip=2)).table.equals(study_of(TABLE).table)


def test_a_labelled_code_among_numbers_is_a_stray_word(tmp_path):
    table = TABLE.assign(x=np.where(TABLE.index == 5, 99, TABLE["x"]))
    pyreadstat.write_sav(table, tmp_path / "t.sav", variable_value_labels={"x": {99: "Refused"}})
    with pytest.raises(ex.InputError, match="'x' should hold finite numbers, but row 5.*'Refused'"):
        study_of(ex.read_table(tmp_path / "t.sav"))


def test_init_writes_a_config_that_runs_and_replaces_none(tmp_path, capsys):
    odd = 'dose "µg"\n[model]'
    table = TABLE.rename(columns={"a": odd}).assign(
        id=range(80), stray=["1", "2", "3", "four"] * 20
    )
    table.to_excel(data := tmp_path / "my data.xlsx", index=False, startrow=1)
    arguments = ["init", str(data), "--outcome", "y", "--exposures", odd, "b", "--skip", "1"]
    main(arguments)
    text = (config := tmp_path / "my data.toml").read_text("utf-8")
    assert ex.read_config(config).study.exposures == (odd, "b")
    assert '"x": numbers; 1 missing' in text and "has 'four'" in text
    with pytest.raises(SystemExit):
        main(arguments)
    assert "exists" in capsys.readouterr().err and config.read_text("utf-8") == text
    main(["init", str(data), "--skip", "1", "--out", str(blank := tmp_path / "sub" / "a.toml")])
    with pytest.raises(ex.InputError, match="needs at least one exposure"):
        ex.read_config(blank)
