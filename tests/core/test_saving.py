import io
import json
import subprocess
import sys
import zipfile

import attrs
import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

import exposura as ex
from exposura import cli
from exposura.runner import sampling
from exposura.saving.codec import Absent, Reader, Writer
from helpers import GroupMeans, linear_table, quick, write_config

TABLE = linear_table(150).assign(
    arm=lambda t: pd.cut(t["a"], [-9, -0.5, 0.5, 9]),
    c=lambda t: t["a"] + np.sin(np.arange(150)),
    d=lambda t: t["a"] + np.cos(np.arange(150)),
    event=lambda t: np.where(t["y"] > 0, "yes", "no"),
    gappy=lambda t: t["x"].mask(t.index % 9 == 0),
    w=lambda t: 1 + t.index % 3,
    id=lambda t: [f"person{k // 3}" for k in t.index],
)
TABLE.index = [f"participant{k}" for k in range(150)]
NEW = TABLE[:6].assign(x=0.123, gappy=0.123)
SMALL = {"warmup": 20, "draws": 10, "thin": 1}
FOREST = quick("bart", trees=10, **SMALL)
ARMS = {"exposures": "arm"}
CASES = {
    **{
        name: ({"model": quick(name, **SMALL)}, {})
        for name in ("bart", "tsbart", "sepbart", "bkmr")
    },
    "glm": ({"model": "glm"}, {"outcome": "event", "prevalence": 0.1}),
    "horseshoe": ({"model": {"use": "horseshoe", "draws": 10}}, {}),
    "survey": ({"model": FOREST}, {"weights": "w", "cluster": "id", "outcome": "event"}),
    "gaps": ({"model": FOREST}, {"covariates": ["gappy", "group"], "detection_limits": {"a": -1}}),
    "quantiles": ({"model": "glm", "mapping": "quantiles"}, {}),
    "factors": (
        {"model": "glm", "mapping": {"use": "factors", "factors": 1}},
        {"exposures": ["a", "c", "d"]},
    ),
    "causal_forest": ({"model": quick("causal_forest", **SMALL), "propensity": "glm"}, ARMS),
    "spline": ({"model": "gps_spline", "propensity": "boosting"}, ARMS),
    "spline of levels": ({"model": "gps_spline"}, {**ARMS, "covariates": "group"}),
}


def fitted(parts, roles, estimands="average_effect", **options):
    study = ex.Study(
        TABLE, **{"outcome": "y", "exposures": ["a", "b"], "covariates": ["x", "group"], **roles}
    )
    analysis = ex.Analysis(**parts, estimands=estimands)
    return analysis.run(study, seed=1, imputations=2, progress=False, **options)


def same(first, second):
    pd.testing.assert_frame_equal(first, second, rtol=1e-9, check_dtype=False)


@pytest.mark.parametrize("case", CASES)
def test_a_fit_comes_back(case, tmp_path):
    result, path = fitted(*CASES[case]), tmp_path / "fit.exposura"
    result.save(path)
    alone, whole = ex.load(path), ex.load(path, TABLE.assign(unused=1).iloc[:, ::-1])
    same(alone.table, result.table)
    for name, table in result.summaries.items():
        same(alone.tables[name], table)
    same(alone.predict(NEW), result.predict(NEW))
    same(whole.predict(), result.predict())
    asked = ex.build("estimand", {"use": "average_effect", "reference": "observed"})
    same(whole.estimate(asked).table, result.estimate(asked).table)
    assert all(alone.figure(name).axes for name in result.figures if name in result.summaries)
    with pytest.raises(ex.InputError, match="with its `data`"):
        alone.estimate(asked)
    alone.save(tmp_path / "again.exposura")
    same(ex.load(tmp_path / "again.exposura", TABLE).predict(NEW), result.predict(NEW))


def test_a_new_process_gives_identical_draws(tmp_path):
    result = fitted({"model": FOREST}, {})
    result.save(tmp_path / "fit")
    NEW.to_csv(tmp_path / "new.csv")
    code = (
        "import exposura as ex, numpy; r = ex.load('fit'); rows = ex.read_table('new.csv');"
        "numpy.save('draws', r.surface.predict(r.source.conform(rows)))"
    )
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    drawn = result.surface.predict(result.source.conform(NEW))
    assert np.array_equal(np.load(tmp_path / "draws.npy"), drawn)


def contents(path):
    with zipfile.ZipFile(path) as archive:
        arrays = [np.load(io.BytesIO(archive.read(n))) for n in archive.namelist() if ".npy" in n]
        return archive.read("result.json").decode(), arrays


@pytest.mark.parametrize("case", ["survey", "gaps", "bkmr", "factors", "causal_forest"])
def test_rows_and_ids_are_saved_only_on_request(case, tmp_path):
    asked = ["conditional_effect", {"use": "conditional_effect", "rows": NEW}]
    result = fitted(*CASES[case], asked)
    result.save(tmp_path / "private")
    text, arrays = contents(tmp_path / "private")
    assert "participant" not in text and "person" not in text
    for array in (a.ravel() for a in arrays if a.dtype.kind == "f"):
        assert not np.isin(TABLE["y"].astype(array.dtype), array).any()
        own = array[np.isin(array, TABLE["x"].astype(array.dtype))]
        assert (np.diff(own) >= 0).all()  # a margin's quantiles, which are no one's row
    assert "conditional_effect_rows" in ex.load(tmp_path / "private").notes[-1]
    result.save(tmp_path / "whole", rows=True)
    whole = ex.load(tmp_path / "whole")
    same(whole.tables["conditional_effect_rows"], result.tables["conditional_effect_rows"])
    same(whole.estimate(*whole.estimands).table, result.table)


@pytest.mark.parametrize(
    "other",
    [
        TABLE[::-1],
        TABLE[1:],
        TABLE.assign(y=TABLE["y"] + 1e-3 * (np.arange(150) == 7)),
        TABLE.drop(columns="b"),
    ],
)
def test_other_data_is_refused_but_a_trip_through_text_is_not(other, tmp_path):
    fitted({"model": "glm"}, {}).save(tmp_path / "fit")
    TABLE.to_csv(tmp_path / "data.csv")
    assert len(ex.load(tmp_path / "fit", tmp_path / "data.csv").source) == 150
    with pytest.raises(ex.InputError, match="not the data that was fitted"):
        ex.load(tmp_path / "fit", other)


@pytest.mark.parametrize(
    ("parts", "roles", "name"),
    [
        (
            {"model": "gps_spline", "propensity": KNeighborsClassifier(30)},
            ARMS,
            "KNeighborsClassifier",
        ),
        ({"model": GroupMeans()}, {"exposures": "a"}, "Means"),
    ],
)
def test_a_piece_without_state_is_named_or_refitted(parts, roles, name, tmp_path):
    table = TABLE.assign(a=TABLE["a"] > 0)
    study = ex.Study(table, "y", covariates="x", **roles)
    result = ex.Analysis(**parts, estimands="level_effects").run(study, seed=1, progress=False)
    result.save(tmp_path / "fit")
    with pytest.raises(ex.InputError, match=f"{name} offers no state"):
        ex.load(tmp_path / "fit").predict(table)
    same(ex.load(tmp_path / "fit", table).estimate("level_effects").table, result.table)


@pytest.mark.parametrize(
    "learner", ["elastic_net", "random_forest", "balance_boosting", "super_learner"]
)
def test_learners_predict_alike_from_plain_arrays(learner):
    study = ex.Study(TABLE, "y", ["arm", "event"], ["x", "group"])
    features = study.table[["x", "group"]]
    for target in ["arm", "event"] + ["y"] * (learner != "balance_boosting"):
        one = ex.build("learner", learner).fit(features, study.table[target], None, ex.Context())
        tree = json.dumps((writer := Writer()).write(one))
        back = Reader({str(k): array for k, array in enumerate(writer.arrays)}).read(
            json.loads(tree)
        )
        assert np.allclose(back.predict(features), one.predict(features), rtol=0, atol=1e-12)


def test_repeated_and_compared_results_come_back(tmp_path):
    repeated = fitted({"model": "glm"}, {"weights": "w", "cluster": "id"}, by="group")
    repeated.save(tmp_path / "by")
    same(ex.load(tmp_path / "by").levels["west"].predict(NEW), repeated.levels["west"].predict(NEW))
    same(ex.load(tmp_path / "by", TABLE).estimate("average_effect").table, repeated.table)
    analyses = [ex.Analysis(model="glm"), ex.Analysis(model=FOREST)]
    compared = ex.compare(analyses, ex.Study(TABLE, "y", "a"), seed=1, progress=False)
    compared.save(tmp_path / "both")
    same(ex.load(tmp_path / "both").table, compared.table)


def test_damaged_and_newer_files_are_told_apart(tmp_path):
    fitted({"model": "glm"}, {}).save(path := tmp_path / "fit")
    whole, text = path.read_bytes(), contents(path)[0]
    middle = len(whole) // 2
    for damaged in (whole[:middle], b"", whole[:middle] + b"abcd" + whole[middle + 4 :]):
        path.write_bytes(damaged)
        with pytest.raises(ex.InputError, match="cut short, damaged, or no saved result"):
            ex.load(path)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("result.json", json.dumps(json.loads(text) | {"version": 2}))
    with pytest.raises(ex.InputError, match="has format 2.*upgrade"):
        ex.load(path)


@pytest.mark.parametrize(
    "tree",
    [
        {"function": "os:getcwd"},
        {"class": "pathlib:Path", "version": 1, "fields": {}},
        {"function": "exposura.report.files:prepare"},
    ],
)
def test_a_file_builds_only_what_asked_to_be_saved(tree):
    with pytest.raises(Absent):
        Reader({}).read(tree)


@ex.savable
@attrs.frozen
class Renamed:
    state_version = 2
    new: int

    @classmethod
    def migrate(cls, fields, version):
        return {"new": fields["old"]}


def test_a_piece_migrates_its_own_older_state():
    tree = Writer().write(Renamed(3))
    assert Reader({}).read(tree | {"version": 1, "fields": {"old": 3}}) == Renamed(3)
    assert "newer version" in str(Reader({}).attempt(tree | {"version": 3}))


def test_a_failed_save_leaves_the_earlier_file(tmp_path, monkeypatch):
    result = fitted({"model": "glm"}, {})
    result.save(path := tmp_path / "fit")
    before = path.read_bytes()
    monkeypatch.setattr(np, "save", lambda *_, **__: (_ for _ in ()).throw(OSError(28, "No space")))
    with pytest.raises(ex.InputError, match="No space"):
        result.save(path)
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("by", ["", "by = 'group'\n"])
def test_an_interrupted_run_keeps_its_fit_and_the_earlier_output(by, tmp_path, monkeypatch, capsys):
    config = write_config(tmp_path, TABLE, f"seed = 1\nmodel = 'glm'\n{by}")
    command, out = ["run", config, "--quiet"], tmp_path / "a-results"
    cli.main(command)
    before = {path: path.read_bytes() for path in out.rglob("*.*")}
    answer, calls = sampling.answer, iter([True] * 2 * bool(by))

    def interrupted(*given):
        if not next(calls, False):
            raise KeyboardInterrupt
        return answer(*given)

    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="130"):
        patch.setattr(sampling, "answer", interrupted)
        cli.main(command)
    assert all(path.read_bytes() == old for path, old in before.items())
    assert "--fit" in capsys.readouterr().err
    monkeypatch.setattr(sampling, "fit_members", None)
    cli.main([*command, "--fit", str(out / "kept.exposura"), "--out", str(tmp_path / "later")])
    assert (tmp_path / "later" / "results.csv").read_bytes() == before[out / "results.csv"]


def test_a_kept_fit_is_not_taken_for_another_model(tmp_path, capsys):
    fitted({"model": "glm"}, {"exposures": "a", "covariates": "x"}).save(tmp_path / "fit")
    config = write_config(tmp_path, TABLE, "level = 0.5\nmodel = 'bart'")
    with pytest.raises(SystemExit):
        cli.main(["run", config, "--fit", str(tmp_path / "fit")])
    assert "another 'level', 'model'" in capsys.readouterr().err


def test_dates_as_levels_and_tables_with_a_level_of_their_own(tmp_path):
    days = pd.to_datetime(["2020-01-01", "2021-01-01"] * 75)
    table = TABLE.assign(day=days, month=np.sort(days.to_period("M")))
    table["visit"] = days.date[np.arange(150) // 2]
    study = ex.Study(table, "y", "a", ["month", "visit"], categorical="visit")
    analysis = ex.Analysis(mapping="quantiles", model="glm")
    result = analysis.run(study, seed=1, by="day", progress=False)
    result.save(tmp_path / "fit", rows=True)
    same(ex.load(tmp_path / "fit").estimate("average_effect").table, result.table)


def test_an_interrupted_comparison_keeps_what_it_finished():
    @attrs.frozen
    class Interrupted(ex.OutcomeModel):
        def fit(self, study, context):
            raise KeyboardInterrupt

    analyses = {"first": ex.Analysis(model="glm"), "second": ex.Analysis(model=Interrupted())}
    with pytest.raises(KeyboardInterrupt) as caught:
        ex.compare(analyses, ex.Study(TABLE, "y", "a"), progress=False)
    assert list(caught.value.finished.results) == ["first"]


@pytest.mark.parametrize(
    ("model", "imputations", "culprit"),
    [
        ({"use": "bart", "draws": 10**9}, 2, "the model 'bart'"),
        ({"use": "bkmr", "knots": 10**6}, 2, "the model 'bkmr'"),
        ({"use": "glm", "draws": 10**10}, 2, "the model 'glm'"),
        ("glm", 10**7, "10,000,000 versions of the data"),
    ],
)
def test_what_would_exhaust_memory_is_refused(model, imputations, culprit):
    with pytest.raises(ex.InputError, match=f"GB of memory, most of it for {culprit}"):
        ex.Analysis(model=model).run(ex.Study(TABLE, "y", "a", "gappy"), imputations=imputations)
