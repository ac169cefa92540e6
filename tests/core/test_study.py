import datetime

import numpy as np
import pandas as pd
import pytest

import exposura as ex
from helpers import linear_table

DAYS = [datetime.date(2020, 1, day) for day in (1, 2, 3)] * 100


def test_kinds_are_inferred_and_can_be_overridden():
    table = linear_table(60).assign(
        flag=[True, False] * 30, code=[1, 2, 3] * 20, text=["1.5", "2", "7"] * 20
    )
    table["grade"] = ["low", "high", "mid", "low"] * 15
    study = ex.Study(
        table,
        "y",
        "a",
        ["group", "flag", "code", "text", "grade"],
        categorical="code",
        ordered={"grade": ["low", "mid", "high"]},
    )
    kinds = [study.columns[name].kind for name in study.covariates]
    assert kinds == ["categorical", "binary", "categorical", "continuous", "ordered"]
    assert study.columns["grade"].levels == ("low", "mid", "high")
    assert study.quantile("grade", 0.6) == "mid"


@pytest.mark.parametrize(
    ("no", "yes", "event"),
    [("no", "yes", None), (False, True, None), (1, 2, None), ("well", "ill", "ill"), (1, 0, 0)],
)
def test_the_event_is_found_and_stated(no, yes, event):
    table = linear_table(50)
    ill = table["y"] > 1
    study = ex.Study(table.assign(y=[yes if case else no for case in ill]), "y", "a", event=event)
    assert np.array_equal(study.outcomes, ill) and study.event == yes
    assert any(note.startswith("The event is y = ") for note in study.notes)


@pytest.mark.parametrize(
    ("change", "roles", "message"),
    [
        ({}, {"covariates": ["gruop"]}, "Did you mean 'group'"),
        ({"y": ["p", "q"] * 150}, {}, "Which level of 'y' is the event"),
        ({"y": ["p", "q", "r"] * 100}, {}, "must be numeric or have two levels"),
        ({"a": [*range(299), "n.d."]}, {}, "row 299 .* 'n.d.'"),
        ({"a": [f"{k},5" for k in range(300)]}, {}, "decimal"),
        ({"a": [*range(299), np.inf]}, {}, "finite numbers.* inf"),
        ({"a": [f"person {k}" for k in range(300)]}, {}, "300 different levels"),
        ({"a": pd.date_range("2020-01-01", periods=300)}, {}, "dates"),
        ({"a": DAYS}, {}, "dates"),
        ({"a": [*DAYS[1:], "unknown"]}, {}, "dates"),
        ({"a": [datetime.time(8), datetime.time(9), datetime.time(10)] * 100}, {}, "dates"),
        ({"a": pd.to_datetime(DAYS).astype("timestamp[us][pyarrow]")}, {}, "dates"),
        ({"a": pd.array(DAYS, "date32[pyarrow]")}, {}, "dates"),
        ({"id": 1e16 + np.arange(300)}, {"cluster": "id"}, "'id' are too long.*as text"),
        ({}, {"covariates": "group", "ordered": "group"}, "Text has no order"),
        ({"a": np.nan}, {}, "'a' is missing in every row"),
        (
            {},
            {"covariates": "group", "ordered": {"group": ["north"]}},
            "leaves out 'south', 'west'",
        ),
    ],
)
def test_bad_columns_are_named(change, roles, message):
    with pytest.raises(ex.InputError, match=message):
        ex.Study(linear_table(300).assign(**change), "y", "a", **roles)


def test_the_users_table_is_left_alone():
    table = linear_table(50).assign(y=lambda t: t["y"] > 0)
    before = table.copy()
    ex.Study(table, "y", "a", "group")
    pd.testing.assert_frame_equal(table, before)


def test_later_changes_to_the_users_table_do_not_reach_the_study():
    table = linear_table(90)
    study, before = ex.Study(table, "y", "a"), table.copy()
    table.loc[:, "y"] = 0.0
    pd.testing.assert_frame_equal(study.original, before)


CLEAN = "dose,smoking,y\n1.5,None,2\n,daily,3\n2.5,None,NA\n"


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (CLEAN, {}),
        ("\ufeff" + CLEAN.replace("\n", "\r\n"), {}),
        (CLEAN.replace(",", "\t"), {}),
        (CLEAN.replace(",", " , ") + ",,\n\n", {}),
        (CLEAN.replace(",", ";").replace(".", ","), {"decimal": ","}),
        ("Table 1\n\n" + CLEAN, {"skip": 2}),
        (CLEAN.replace(",y\n", ",y\n,,,\n"), {}),
        (CLEAN.replace(",y\n", ",y,\n"), {}),
        ("dose,smoking,y\n1.5,None,2,\n,daily,3,\n2.5,None,NA,\n", {}),
        ("dose,smoking,y\n\n1.5,None,2, ,\n,daily,3, ,\n2.5,None,NA, ,\n", {}),
        ('"dose","smoking","y"\n"1",1.5,"None",2\n"2",,"daily",3\n"7",2.5,"None",\n', {}),
    ],
)
def test_dialects_read_alike(tmp_path, text, options):
    (tmp_path / "t.csv").write_bytes(text.encode())
    table = ex.read_table(tmp_path / "t.csv", **options)
    assert table["smoking"].tolist() == ["None", "daily", "None"]
    numbers = table[["dose", "y"]].astype(float).to_numpy()
    np.testing.assert_array_equal(numbers, [[1.5, 2], [np.nan, 3], [2.5, np.nan]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"Table 1\na,b\n1,2\n", "`skip`"),
        (b"a,b\n\xe9,2\n", "`encoding`"),
        (b"", "first line"),
        (b"id,a\n1,2,5\n2,3,6\n", "3 cells.* names 2 columns"),
        (b"id,a\n1,2,\n2,3,6\n", "3 cells.* names 2 columns"),
        (b"id,a\n1,2\n2,3,6\n", "2 fields in line 3"),
        (b"id,a\n1,2,5\n2,3\n", "3 cells.* names 2 columns"),
        (b'"id","a"\n"1","2","5"\n"2","3","6"\n', "3 cells.* names 2 columns"),
        (b'"id","a"\n"1",2,\n"2",3,\n', "3 cells.* names 2 columns"),
        (b"Title,,\na,b,c\n1,2,3", "`skip`"),
    ],
)
def test_unreadable_files_name_the_setting(tmp_path, content, message):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(ex.InputError, match=message):
        ex.read_table(tmp_path / "t.csv")


def test_a_repeated_header_is_not_silently_renamed(tmp_path):
    linear_table(20).rename(columns={"b": "a"}).to_csv(tmp_path / "t.csv")
    with pytest.raises(ex.InputError, match="more than one column called 'a'"):
        ex.Study(ex.read_table(tmp_path / "t.csv"), "y", "a")
