"""On a real Dask cluster of two processes, on loopback."""

import os
import socket
import time

import attrs
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import exposura as ex
from exposura import cli, remote
from exposura.runner.options import RunSettings
from exposura.simulations import Mixture, evaluate
from helpers import arms_table, linear_table, quick, write_config

LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},  # its HTTP server's free port
    "threads_per_worker": 1,
}


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(n_workers=2, **LOOPBACK) as cluster,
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

    config = write_config(tmp_path, table, "estimands = 'targeted_effects'", "arm")
    before = tasks_done(client)
    cli.main(["run", config, "--quiet", "--scheduler", client.scheduler.address])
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


@pytest.mark.parametrize("ending", [ZeroDivisionError, KeyboardInterrupt])
def test_waiting_tasks_are_dropped_when_a_run_ends(client, ending, tmp_path):
    gate = tmp_path / "gate"

    def work(item, context):
        (tmp_path / f"{item}.started").touch()
        while item and not gate.exists():
            time.sleep(0.01)
        return 1 / (ending is KeyboardInterrupt)

    client.wait_for_workers(2)
    try:
        with pytest.raises(ending), RunSettings(scheduler=client).running(False) as context:
            values = context.map(work, range(30), remote=True)
            next(values)
            raise KeyboardInterrupt
        last = [
            client.submit(str, w, workers=w, priority=-1, pure=False) for w in client.nthreads()
        ]
        keys = {one.key for one in last}  # a worker that has its own has heard all that came before
        while not all(client.run(lambda dask_worker: keys & set(dask_worker.state.tasks)).values()):
            time.sleep(0.01)
    finally:
        gate.touch()
    client.gather(last)
    assert len(list(tmp_path.glob("*.started"))) <= 3  # the first, and one for each worker


def test_a_cluster_needs_one_thread(monkeypatch):
    analysis = ex.Analysis(model="glm")
    how = {"rows": 100, "replicates": 2, "progress": False}
    with LocalCluster(n_workers=0, processes=False, protocol="tcp", **LOOPBACK) as cluster:
        with monkeypatch.context() as patch, Client(cluster, set_as_default=False) as own:
            patch.setattr(remote, "PATIENCE", 0.1)
            with pytest.raises(ex.InputError, match="has no workers"):
                evaluate(analysis, Mixture(), scheduler=own, **how)
        cluster.scale(1)
        before = cluster.scheduler.n_tasks
        evaluate(analysis, Mixture(), scheduler=cluster, **how)
        assert cluster.scheduler.n_tasks >= before + 2


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr(remote, "PATIENCE", 0.3)
    with socket.socket() as silent, pytest.raises(ex.InputError, match="Cannot reach"):
        silent.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{silent.getsockname()[1]}"
        ex.Analysis(model="glm").run(ex.Study(linear_table(), "y", "a"), scheduler=address)
