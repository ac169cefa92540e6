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


def written(path, column, **options):
    """The table with a column `c` that repeats these cells, as it is read from a file."""
    table = TABLE.assign(c=pd.Series((column * 80)[:80], dtype=object))
    if path.suffix == ".xlsx":
        table.to_excel(path, index=False)
    else:
        table.to_csv(path, index=False, sep=";", decimal=options.get("decimal", "."))
    return ex.read_table(path, **options)


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
@pytest.mark.parametrize(
    ("cells", "decimal", "thousands"),
    [
        (["<0,5", "1.234", "2,5", "1.000.000,5"], ",", "."),
        (["<= 0,5", "1 234", "25e-1", "1\u00a0000\u00a0000,5"], ",", " "),
        (["<0.5", "1,234", "2.5", "1,000,000.5"], ".", ","),
        (["<0,5", "1.234", "2,5", "1.000.000,5", *["ND"] * 6], ",", "."),
    ],
)
def test_marks_are_read_beside_a_limit(tmp_path, name, cells, decimal, thousands):
    table = written(tmp_path / name, cells, decimal=decimal, thousands=thousands)
    study = ex.Study(table, "y", "c", detection_limits={"c": 0.5})
    assert study.table["c"][:4].tolist() == [0.5, 1234, 2.5, 1000000.5]


def test_a_point_beside_decimal_commas_is_asked_about(tmp_path):
    with pytest.raises(ex.InputError, match="'c' has '1.234'.*`thousands"):
        written(tmp_path / "t.csv", ["980", "1.234", "2,5"], decimal=",")


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
@pytest.mark.parametrize(
    "ids",
    [
        [f"1.{k}" for k in range(1, 11)],
        [*"123456789", "01"],
        [str(10**16 + k) for k in range(10)],
        [str(10**24 + k) for k in range(10)],
    ],
)
def test_identifiers_stay_apart(tmp_path, name, ids):
    table = written(tmp_path / name, [*(ids * 8)[:79], None])[:79]
    assert len(set(ex.Study(table, "y", "a", cluster="c").clusters)) == 10
    assert len(set(ex.Study(table, "y", "a", strata="c").strata)) == 10


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
def test_a_number_that_is_spelled_in_two_ways_is_one_measurement(tmp_path, name):
    table = written(tmp_path / name, ["1.5", "1.50", "2", "3"])
    assert ex.Study(table, "y", "c").table["c"][:4].tolist() == [1.5, 1.5, 2, 3]
    assert written(tmp_path / name, ["1", "1.0", "2"])["c"][:3].tolist() == [1, 1, 2]


def test_text_among_a_spreadsheets_numbers_is_tidied(tmp_path):
    table = written(tmp_path / "t.xlsx", [1, "1 ", "other", " other ", " NA ", 2])
    assert ex.Study(table, "y", "c", categorical="c").columns["c"].levels == (1, 2, "other")
    table = written(tmp_path / "t.xlsx", [1.234, "<0,5", "2,5", " ", 7], decimal=",", thousands=".")
    np.testing.assert_array_equal(
        ex.Study(table, "y", "c").table["c"][:5], [1.234, 0.5, 2.5, np.nan, 7]
    )


@pytest.mark.parametrize("ending", ["sav", "dta"])
def test_a_partly_labelled_scale_needs_its_order(tmp_path, ending):
    labels = {"c": {1: "Never", 4: "Always"}}
    write, path = getattr(pyreadstat, f"write_{ending}"), tmp_path / f"t.{ending}"
    write(TABLE.assign(c=[1, 2, 3, 4] * 20), path, variable_value_labels=labels)
    with pytest.raises(ex.InputError, match="List the levels of 'c'.*2, 3, 'Always', 'Never'"):
        ex.Study(ex.read_table(path), "y", "c", ordered="c")
    study = ex.Study(ex.read_table(path), "y", "c", ordered={"c": ["Never", 2, 3, "Always"]})
    assert study.table["c"].cat.codes[:4].tolist() == [0, 1, 2, 3]


def test_what_parquet_keeps_of_categories_and_gaps(tmp_path):
    codes, words = [3, 1, 2, 1] * 20, ["NA", "EU", "AS", "EU"] * 20
    TABLE.assign(
        codes=pd.Categorical(codes, [3, 2, 1], ordered=True),
        levels=pd.Categorical(words, ["NA", "EU", "AS"], ordered=True),
        words=words,
    ).to_parquet(tmp_path / "t.parquet")
    table = ex.read_table(tmp_path / "t.parquet")
    assert ex.Study(table, "y", "codes").columns["codes"].kind == "continuous"
    assert ex.Study(table, "y", "levels").columns["levels"].levels == ("NA", "EU", "AS")
    assert table["words"].isna().sum() == 20


def test_an_accent_is_one_level_however_it_is_encoded(tmp_path):
    table = written(tmp_path / "t.csv", ["caf\u00e9", "cafe\u0301", "the\u0301"])
    assert set(table["c"]) == {"caf\u00e9", "the\u0301"}


def test_identifiers_are_found_late_and_in_short_rows(tmp_path):
    rows = "".join(f"{k}.1,0{k % 2}\n" for k in range(500))
    (tmp_path / "t.csv").write_text(f"id,code,remark\n{rows}499.10,01\n")
    table = ex.read_table(tmp_path / "t.csv")
    assert table["id"].is_unique and table["code"].sum() == 251


def test_the_marks_must_differ(tmp_path):
    with pytest.raises(ex.InputError, match="`decimal` and `thousands` must differ"):
        written(tmp_path / "t.csv", ["1.234"], thousands=".")
