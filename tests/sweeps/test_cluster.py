"""A real scheduler and two workers, each a process of its own on loopback."""

import json
import shutil
import socket
import subprocess
from pathlib import Path

import numpy as np
import psutil
import pytest

import lanewise

pytestmark = pytest.mark.thorough

PRIVATE = "--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"


@pytest.fixture
def cluster(study, tmp_path):
    return Cluster(study, tmp_path / "elsewhere")


class Cluster:
    def __init__(self, study, folder):
        folder.mkdir()
        self._study, self._folder = study, folder
        self.scheduler = self._start("scheduler", "--port=0", "--scheduler-file=scheduler.json")
        file = folder / "scheduler.json"
        study.until(lambda: file.exists() and file.read_text().endswith("}"))
        self.address = json.loads(file.read_text())["address"]

    def add_worker(self, *arguments):
        return self._start("worker", self.address, "--no-nanny", "--nthreads=1", "--local-directory=.", *arguments)

    def _start(self, *arguments):
        return self._study.start("dask", *arguments, *PRIVATE, cwd=self._folder, stderr=subprocess.DEVNULL)


def test_nothing_needs_a_shared_disk_and_a_lost_worker_costs_nothing(study, cluster):
    Path("m.toml").write_text("gpu.clock_mhz = 800\n")
    policies, units = ["mine.py:Held", "mine.py:Youngest", "greedy"], [1, 2]
    kernel = lanewise.compile(Path("churn.cl"))["churn"]
    expected = [
        lanewise.time(kernel, 512, 512, np.full(512, 3, np.uint32), 0, machine="m.toml", settings=settings).cycles
        for count in units
        for policy in ["mine.py:Youngest", *policies[1:]]
        for settings in [{"gpu.compute_units": count, "gpu.scheduler": policy}]
    ]
    sweep = study.start_sweep(
        *("--vary=gpu.compute_units=1,2", f"--vary=gpu.scheduler={','.join(policies)}", "--machine=m.toml"),
        "--vary=local_size=512",  # for which the worker must build the kernel again
        f"--scheduler={cluster.address}",
    )
    assert any("no workers yet" in line for line in sweep.stderr)
    shutil.rmtree(Path.cwd())
    workers = {worker.pid: worker for worker in (cluster.add_worker(), cluster.add_worker())}
    lost = workers[psutil.Process(study.held()).ppid()]
    for pid in (cluster.scheduler.pid, *workers):
        assert {each.laddr.ip for each in psutil.Process(pid).net_connections("inet")} <= {"127.0.0.1"}
    lost.kill()
    study.open_gate()
    assert sweep.wait(timeout=120) == 0
    assert [int(row["cycles"]) for row in study.rows()] == expected


def test_points_beyond_the_backlog_are_sent_as_others_finish(study, cluster, monkeypatch):
    monkeypatch.setattr("lanewise.sweeps.cluster._BACKLOG", 1)
    cluster.add_worker()
    result = lanewise.sweep("churn.sim", vary={"gpu.compute_units": range(1, 6)}, scheduler=cluster.address)
    assert [row["status"] for row in result.rows] == ["ok"] * 5


def test_a_killed_sweep_frees_its_workers_and_a_lost_scheduler_ends_it(study, cluster):
    cluster.add_worker()
    arguments = "--vary=gpu.scheduler=greedy,mine.py:Held", f"--scheduler={cluster.address}"
    sweep = study.start_sweep(*arguments)
    point = study.held()
    sweep.kill()
    study.until(lambda: not psutil.pid_exists(point))

    (study.gate / f"held-{point}").unlink()
    sweep = study.start_sweep(*arguments)
    study.held()
    study.until(study.saved)
    cluster.scheduler.kill()
    assert "The scheduler has gone" in sweep.communicate(timeout=120)[1]
    assert sweep.returncode == 1
    assert [row["status"] for row in study.rows()] == ["ok", "pending"]


def test_workers_that_die_of_the_input_itself_end_the_sweep(study, monkeypatch, tmp_path):
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")
    cluster = Cluster(study, tmp_path / "elsewhere")
    cluster.add_worker("--preload=import os, distributed; distributed.Worker.execute = lambda *_, **__: os._exit(1)")
    sweep = study.start_sweep("--vary=gpu.compute_units=1", f"--scheduler={cluster.address}")
    assert "as they take the sweep's input" in sweep.communicate(timeout=60)[1]
    assert [row["status"] for row in study.rows()] == ["pending"]


@pytest.mark.parametrize(
    ("preload", "cause"),
    [
        ("import sys; sys.modules['lanewise'] = None", "lanewise"),
        ("import lanewise.sweeps.worker as w; w.simulator_digest = str", "has another version of Lanewise"),
    ],
)
def test_a_worker_without_this_lanewise_is_reported_and_survives(study, cluster, preload, cause):
    worker = cluster.add_worker(f"--preload={preload}")
    with pytest.raises(lanewise.InputError, match=f"A worker cannot run the sweep: .*{cause}"):
        lanewise.sweep("churn.sim", vary={"gpu.compute_units": [1]}, scheduler=cluster.address)
    assert worker.poll() is None


def test_an_address_where_no_scheduler_answers_is_named(study, monkeypatch):
    monkeypatch.setattr("lanewise.sweeps.cluster.CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf, pytest.raises(lanewise.InputError, match="No Dask scheduler answers"):
        deaf.bind(("127.0.0.1", 0))
        lanewise.sweep("churn.sim", vary={"gpu.compute_units": [1]}, scheduler=f"127.0.0.1:{deaf.getsockname()[1]}")
