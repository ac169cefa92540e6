"""On a real Dask cluster of two processes, on loopback."""

import os
import socket

import attrs
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import exposura as ex
from exposura import cli, remote
from exposura.simulations import Mixture, evaluate
from helpers import arms_table, linear_table, quick


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        LocalCluster(n_workers=2, **settings) as cluster,
        Client(cluster, set_as_default=False) as own,
    ):
        yield own


def tasks_done(client):
    return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)


def test_a_cluster_gives_the_local_results(client, tmp_path):
    table, forest = arms_table(200), quick("softbart", trees=10, draws=20)
    gappy = table.assign(x=table["x"].mask(table.index % 9 == 0))
    regional = {"use": "regional_effect", "folds": 3}
    work = {
        "chains": (table, "arm", ex.Analysis(model=forest, estimands="level_effects")),
        "imputations": (gappy, "arm", ex.Analysis(model=forest, estimands="level_effects")),
        "kernel": (table, "z", ex.Analysis(model=quick("bkmr", draws=10, warmup=10))),
        "folds": (table, "arm", ex.Analysis(estimands="targeted_effects")),
        "search": (
            linear_table(),
            "a",
            ex.Analysis(propensity="glm", regression="glm", estimands=regional),
        ),
    }
    for name, (rows, exposure, analysis) in work.items():
        study, before = ex.Study(rows, "y", exposure, "x"), tasks_done(client)
        local, away = (
            analysis.run(study, seed=1, imputations=2, scheduler=scheduler, progress=False)
            for scheduler in (None, client.scheduler.address)
        )
        assert tasks_done(client) > before, name
        assert away.table.equals(local.table), name
        assert away.estimate(*analysis.estimands).table.equals(local.table), name

    before, how = tasks_done(client), {"rows": 100, "replicates": 3, "progress": False}
    local, away = (
        evaluate(ex.Analysis(model="glm"), Mixture(), scheduler=s, **how) for s in (None, client)
    )
    assert away.replicates.equals(local.replicates) and tasks_done(client) >= before + 3

    table.to_csv(tmp_path / "data.csv")
    study = "[study]\noutcome = 'y'\nexposures = ['arm']\ncovariates = ['x']\n"
    (tmp_path / "a.toml").write_text(f"data = 'data.csv'\nestimands = 'targeted_effects'\n{study}")
    before = tasks_done(client)
    cli.main(["run", str(tmp_path / "a.toml"), "--quiet", "--scheduler", client.scheduler.address])
    assert len(pd.read_csv(tmp_path / "a-results" / "results.csv")) and tasks_done(client) > before

    marker, home = tmp_path / "died", os.getpid()

    @attrs.frozen
    class Fatal(ex.NuisanceLearner):
        name = "fatal"

        def fit(self, *given):
            if os.getpid() != home and not marker.exists():
                marker.touch()
                os._exit(1)
            return ex.build("learner", "glm").fit(*given)

    analysis = ex.Analysis(propensity=Fatal(), estimands="weighted_effects")
    study = ex.Study(table, "y", "arm", "x")
    local, away = (analysis.run(study, seed=1, scheduler=s, progress=False) for s in (None, client))
    assert marker.exists() and away.table.equals(local.table), "the loss of a worker"


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr(remote, "PATIENCE", 0.3)
    with socket.socket() as silent, pytest.raises(ex.InputError, match="Cannot reach"):
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        ex.Analysis(model="glm").run(ex.Study(linear_table(), "y", "a"), scheduler=address)
