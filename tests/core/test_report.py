from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from arviz_stats.base import array_stats

import exposura as ex
from helpers import arms_table, linear_table, quick, run

SCRIPT, FORMULA, MATHS = (
    "<script>document.title='x'</script>",
    "=1+cmd|' /C calc'!A0",
    "$\\frac{a$ {{7*7}}",
)
IMAGE = '"><img src=x onerror=alert(1)>'


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def hostile(by=None):
    table = arms_table(300).replace(
        {"arm": {"a": IMAGE, "b": FORMULA, "c": "@SUM(1)"}, "site": {"west": SCRIPT}}
    )
    table = table.rename(columns={"y": SCRIPT, "arm": FORMULA, "x": MATHS, "z": IMAGE})
    table = table.set_axis([f"participant{k}" for k in range(300)]).assign(site2=np.arange(300) % 2)
    study = ex.Study(table, SCRIPT, FORMULA, [MATHS, IMAGE, "site"], labels={"site": "</td>&amp;"})
    asked = [
        {"use": "weighted_effects", "label": SCRIPT},
        {"use": "level_effects", "label": "../-2+3"},
    ]
    analysis = ex.Analysis(
        model=quick("bart", trees=10, draws=10), propensity="glm", estimands=asked
    )
    return analysis.run(study, seed=1, by=by, progress=False)


def test_users_text_stays_text_in_the_page_the_notebook_and_the_tables(tmp_path):
    result = hostile()
    result.write(tmp_path / "out")
    text = (tmp_path / "out" / "report.html").read_text("utf-8")
    for page in (Page(text), Page(result._repr_html_())):
        assert "script" not in dict(page.tags) and SCRIPT in page.text and IMAGE in page.text
        for _, attributes in page.tags:
            assert attributes.get("src", "data:").startswith("data:")
            assert not {"href", "onerror"} & set(attributes)
    assert MATHS in Page(text).text and "participant" not in text
    assert [tag for tag, _ in Page(text).tags].count("img") == len(result.figures)
    assert list(tmp_path.iterdir()) == [tmp_path / "out"]
    for file in (tmp_path / "out").glob("*.csv"):
        cells = pd.read_csv(file, header=None, dtype=str, keep_default_na=False).stack()
        assert not cells[pd.to_numeric(cells, errors="coerce").isna()].str.match("[=+@-]").any()


def test_the_page_tells_problems_first_then_answers_data_and_methods(tmp_path):
    table = linear_table().assign(x=lambda t: t["x"].mask(t.index < 5))
    far = {
        "use": "average_effect",
        "label": "far",
        "intervention": {"set": 50},
        "reference": {"set": 0},
    }
    result = run(
        table,
        {"use": "glm", "degree": 2},
        "average_effect",
        far,
        covariates="x",
        seed=77,
        missing="drop",
    )
    result.report(tmp_path / "page.html")
    text, effect = Page((tmp_path / "page.html").read_text("utf-8")).text, result.table.iloc[0]
    parts = [
        "far: 1 of 1 go beyond the data",
        f"With {effect['intervention']}, against",
        f"differs by {effect['estimate']:.2f}"[:-1],
    ]
    parts += ["Dropped 5 of 500", "glm (degree = 2)", "The seed was 77", f"numpy {np.__version__}"]
    places = [text.index(part) for part in parts]
    assert places == sorted(places)


def test_combined_results_have_one_page(tmp_path):
    study = ex.Study(linear_table(), "y", "a", "x")
    repeated = ex.Analysis(model="glm").run(study, by="group", progress=False)
    compared = ex.compare({"plain": ex.Analysis(model="glm")}, study, progress=False)
    for result, part in [(repeated, "group = west"), (compared, "plain")]:
        result.write(tmp_path, figures="svg")
        assert f"<h2>{part}</h2>" in (tmp_path / "report.html").read_text("utf-8")
    assert (tmp_path / "comparison.svg").exists() and (tmp_path / "group_west/results.csv").exists()


def test_draws_go_to_arviz_by_chain():
    result = run(
        arms_table(), quick("bart", trees=10), "level_effects", exposures="arm", covariates="x"
    )
    drawn = result.to_arviz()["level_effects"]
    assert dict(drawn.sizes) == {"chain": 2, "draw": 150, "level_effects_row": 6}
    assert list(drawn.median(["chain", "draw"]).values) == pytest.approx(
        list(result.table["estimate"])
    )
    assert array_stats.ess(drawn.sel(level_effects_row="arm, b vs a, difference").values) > 10
