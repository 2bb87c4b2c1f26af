import os

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import nsbm
from nsbm import simulate

pytestmark = pytest.mark.usefixtures("short_chains")
distributed = pytest.importorskip("distributed")


def infer_group_network():
    values = np.random.default_rng(0).normal(size=(20, 5_050))
    values[::2, :50] += 3
    return nsbm.infer_groups(values, np.arange(20) % 2, n_permutations=300)


def infer_matrix_network():
    return nsbm.infer(simulate.noisy_blocks(600, 0.005 + 0.1 * np.eye(3), 4).data)


def infer_table_network():
    return nsbm.infer_ggm(simulate.gaussian("hub", p=150).data)


def infer_condition_network():
    return nsbm.infer_joint(simulate.band_conditions((60, 60), p=100).data).networks["c1"]


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            local_directory=tmp_path_factory.mktemp("dask"),
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def count_executed_tasks(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def assert_networks_equal(actual, expected):
    assert actual.n_edges > 0
    assert_array_equal(actual.qvalues, expected.qvalues)
    assert_array_equal(actual.labels, expected.labels)


@pytest.mark.parametrize(
    "job", [infer_group_network, infer_matrix_network, infer_table_network, infer_condition_network]
)
def test_dask_result_equals_single_process_result(client, job):
    expected = job()
    initial_task_count = count_executed_tasks(client)
    with joblib.parallel_config(backend="dask"):
        assert_networks_equal(job(), expected)
    assert count_executed_tasks(client) > initial_task_count


@pytest.mark.parametrize("job", [infer_group_network, infer_table_network])
def test_worker_failure_does_not_change_the_result(client, job, tmp_path):
    marker = tmp_path / "lost"

    class ExitOnce(distributed.WorkerPlugin):
        """The first worker to start a task exits immediately."""

        def transition(self, key, start, finish, **details):
            if finish == "executing":
                try:
                    marker.touch(exist_ok=False)
                except FileExistsError:
                    return
                os._exit(1)

    client.wait_for_workers(2)
    client.register_plugin(ExitOnce(), name="exit-once")
    with joblib.parallel_config(backend="dask"):
        result = job()
    assert marker.exists()
    assert_networks_equal(result, job())
