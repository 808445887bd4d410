import os
import signal
import subprocess
import sys
import threading
import time
from functools import partial

import numpy as np
import pytest
from distributed import Client, LocalCluster

import saddleway as sw
from saddleway.parallel import WorkerDied, pools, spread


def square_or_die(marker, number):
    if number == 3 and not marker.exists():
        marker.touch() if marker.name == "once" else None
        os.kill(os.getpid(), signal.SIGKILL)
    return number**2


def test_a_killed_worker_loses_nothing_and_a_deadly_task_is_named(tmp_path):
    assert list(spread(partial(square_or_die, tmp_path / "once"), range(9), isolate=True)) == [k * k for k in range(9)]
    with pytest.raises(WorkerDied) as death:
        list(spread(partial(square_or_die, tmp_path / "always"), range(9), isolate=True))
    assert death.value.task == 3


def test_the_pool_used_outside_linux_gives_the_same(monkeypatch):
    monkeypatch.setattr(pools, "CAN_FORK", False)
    assert list(spread(abs, range(-5, 0), isolate=True)) == [5, 4, 3, 2, 1]


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options, silence_logs=50) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


def executed(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def test_a_cluster_gives_the_local_result(client, hairpin, ubiquitin, monkeypatch):
    monkeypatch.chdir(sw.example("hairpin")["topology"].parent)
    relative = sw.example("hairpin") | {"runs": ["run1.xtc", "run2.xtc"]}
    assert sw.pathways(**relative, scheduler=client.scheduler.address).summary() == hairpin.summary()
    spread_out = sw.landscape(**sw.example("ubiquitin"), scheduler=client)
    np.testing.assert_array_equal(spread_out.coordinates, ubiquitin.coordinates)
    assert spread_out.summary() == ubiquitin.summary()
    assert executed(client) > 15


def test_a_cluster_worker_killed_midway_changes_nothing(client, ubiquitin):
    victim, before, killed = min(client.run(os.getpid).values()), executed(client), threading.Event()

    def kill():
        deadline = time.monotonic() + 60
        while executed(client) < before + 2 and time.monotonic() < deadline:
            time.sleep(0.005)
        os.kill(victim, signal.SIGKILL)
        killed.set()

    threading.Thread(target=kill).start()
    result = sw.landscape(**sw.example("ubiquitin"), scheduler=client)
    assert killed.is_set()
    np.testing.assert_array_equal(result.coordinates, ubiquitin.coordinates)


@pytest.mark.parametrize("setting", [{"NUMBA_DISABLE_JIT": "1"}, {"NUMBA_CPU_NAME": "generic"}])
def test_kernels_give_the_same_without_the_compiler_and_with_narrow_vectors(setting):
    script = (
        "import numpy as np; from saddleway import features, mapper, metrics, modes;"
        "rng = np.random.default_rng(0); x = rng.normal(0, 3, (12, 9, 3)); flat = x.reshape(12, -1);"
        "maps = features.ContactMaps(np.arange(9) // 2, np.arange(5), 4.5)(x);"
        "print(maps.tolist(), metrics.nearest(flat, flat, 3)[0].tolist(), mapper.spanning_tree(maps)[1].tolist(),"
        "mapper.conditional_density(maps).round(3).tolist(), features.superpose(x, x[0])[5, 0].round(2),"
        "modes.cumulant_matrices(flat[:, :11].round()).tolist());"
        "mapper.trees.BOXES_FROM = 0; print(np.sort(mapper.spanning_tree(rng.integers(99, size=(150, 2)))[1]).tolist())"
    )
    usual, other = (
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | own) for own in ({}, setting)
    )
    assert usual == other
