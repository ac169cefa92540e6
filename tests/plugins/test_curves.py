import numpy as np
import pandas as pd
import pytest

import exposura as ex
from exposura_plugins.curves import ResponseCurves
from exposura_plugins.curves.means import means_at
from exposura_plugins.effects import AverageEffect
from helpers import linear_table, quick, run

ROLES = {"exposures": ["a", "b"], "covariates": ["x", "group"]}


@pytest.fixture(scope="module")
def table():
    table = linear_table(1000, noise=0.001)
    return table.assign(y=table["y"] + table["a"] * (table["b"] + table["x"] / 2))


@pytest.fixture(scope="module")
def curves(table):
    model = {"use": "glm", "interactions": True, "modifiers": ["x", "group"], "draws": 200}
    return run(table, model, ResponseCurves(label="c"), **ROLES)


def test_every_curve_equals_the_truth_in_real_units(table, curves):
    a, b, tables = table["a"].quantile, table["b"].quantile, curves.tables

    def change(first, second, start=(a(), b()), x=table["x"].mean()):
        mean = lambda a, b: 2 * a - b + a * (b + x / 2)  # noqa: E731
        return pytest.approx(np.asarray(mean(first, second) - mean(*start), float), abs=2e-3)

    p = tables["c_overall"]["quantile"]
    assert tables["c_overall"]["estimate"].to_numpy() == change(a(p), b(p))
    own = tables["c_exposures"].query("variable == 'b'")
    assert own["estimate"].to_numpy() == change(a(), own["value"])
    single = tables["c_single"].query("variable == 'a'")
    others = b(single["others_at"]).to_numpy()
    assert single["estimate"].to_numpy() == change(a(0.75), others, (a(0.25), others))
    surface = tables["c_surfaces"]
    assert surface["estimate"].to_numpy() == change(surface["first_value"], surface["second_value"])
    along = tables["c_modifiers"].query("variable == 'x'")
    expected = change(a(0.75), b(0.75), (a(0.25), b(0.25)), along["value"])
    assert along["estimate"].to_numpy() == expected
    correlation = tables["c_correlations"].query("first != second")["correlation"]
    assert correlation.tolist() == pytest.approx([table["a"].corr(table["b"], "spearman")] * 2)


@pytest.mark.parametrize("model", ["glm", "bart", "tsbart", "sepbart"])
@pytest.mark.parametrize("binary", [False, True])
def test_means_at_settings_equal_the_general_average_on_every_draw(model, binary, monkeypatch):
    monkeypatch.setattr("exposura_plugins.curves.means.FACTOR_ROWS", 128)
    table = linear_table(300).assign(y=lambda t: t["y"] > 0 if binary else t["y"])
    fit, context = run(table, quick(model, draws=10), **ROLES).fit, ex.Context()
    settings = pd.DataFrame({"a": np.linspace(-1, 1, 11), "b": 0.5})
    action = ex.Set(settings.iloc[9])
    expected = fit.average(
        lambda m, rows: m.surface.predict(action.apply(rows, fit.study)), context
    )
    found = means_at(fit, settings, context)[9]
    assert found.resampled == pytest.approx(expected.resampled, abs=1e-4)
    assert found.fixed == pytest.approx(expected.fixed, abs=1e-4)


def test_a_surface_is_masked_where_twin_exposures_disagree():
    table = linear_table(2000).assign(b=lambda t: 0.98 * t["a"] / t["a"].std() + 0.2 * t["b"])
    result = run(table, {"use": "glm", "draws": 50}, "response_curves", **ROLES)
    surface = result.tables["response_curves_surfaces"]
    inside = surface["supported"].to_numpy().reshape(14, 14)
    assert inside.diagonal().all() and not inside[0, -1] and not inside[-1, 0]
    drawn = result.figure("response_curves_surfaces").axes[0].collections[0].get_array()
    assert np.array_equal(drawn.mask, ~inside.T)
    assert drawn.T[inside].data == pytest.approx(surface["estimate"][inside.ravel()])


def test_printed_tabled_and_drawn_limits_agree(curves, tmp_path):
    curves.write(tmp_path)
    for name in curves.figures:
        assert (tmp_path / f"{name}.png").exists() and (tmp_path / f"{name}.csv").exists()
    overall = pd.read_csv(tmp_path / "c_overall.csv")
    lines = curves.figure("c_overall").axes[0].lines[1:4]
    for line, name in zip(lines, ["lower", "estimate", "upper"], strict=True):
        assert line.get_ydata() == pytest.approx(overall[name].to_numpy())
    first = curves.table.iloc[0]
    segment = curves.figure("c_single").axes[0].collections[0].get_segments()[0]
    printed = next(line for line in repr(curves).splitlines() if " to " in line)
    lower, _, upper = printed.split()[-3:]
    for limits in (segment[:, 0], [float(lower), float(upper)]):
        assert limits == pytest.approx([first["lower"], first["upper"]], abs=first["se"] / 20)


def test_figures_mark_unconverged_estimates_and_keep_names_as_text(tmp_path):
    table, name = linear_table(200), r"$\bad{cost$ of a"
    result = run(table, quick("bart", draws=20), "response_curves", **ROLES, labels={"a": name})
    result.write(tmp_path)
    figure = result.figure("response_curves_exposures")
    assert "have not converged" in figure.get_supxlabel() and figure.axes[0].get_xlabel() == name
    joint = result.tables["response_curves_trace"].query("quantity == 'joint effect'")
    effect = result.estimate(AverageEffect()).findings[0].estimates[0]
    assert joint["value"].to_numpy() == pytest.approx(effect.draws.fixed[0])
    assert (result.table.query("variable == 'b'")["estimate"] < 0).all()
