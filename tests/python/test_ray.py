"""A cluster of two nodes on loopback must give one process's results, also when a worker dies."""

import os
import shutil
import signal
from dataclasses import asdict
from pathlib import Path

import pytest
import ray
from ray.cluster_utils import Cluster

import purrceptron
import purrceptron.ray


@pytest.fixture(scope="module", autouse=True)
def cluster(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        # The workers' cache is not the test's, as on machines of their own.
        patch.setenv("PURR_CACHE", str(tmp_path_factory.mktemp("workers")))
        node = {"num_cpus": 1, "object_store_memory": 200 << 20}
        nodes = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
        nodes.add_node(**node)
        nodes.wait_for_nodes()
        ray.init(address=nodes.address)
    yield
    ray.shutdown()
    nodes.shutdown()


@pytest.fixture
def nodes_after_a_death(monkeypatch, tmp_path):
    """The first worker to finish a block dies before it answers. Counts the nodes that worked."""

    def mortal(worker):
        class Mortal(worker):
            def __call__(self, block):
                results = super().__call__(block)
                results = [results] if hasattr(results, "schema") else list(results)
                (tmp_path / f"{ray.get_runtime_context().get_node_id()}.node").touch()
                try:
                    (tmp_path / "killed").touch(exist_ok=False)
                except FileExistsError:
                    yield from results
                else:
                    os.kill(os.getpid(), signal.SIGKILL)

        return Mortal

    for name in "_Predictor", "_Finder":
        monkeypatch.setattr(purrceptron.ray, name, mortal(getattr(purrceptron.ray, name)))
    return lambda: (tmp_path / "killed").exists() and len(list(tmp_path.glob("*.node")))


def assert_table_equals_one_process(data, run):
    expected = [asdict(prediction) for prediction in purrceptron.load(run).predict(data)]
    for row in expected:
        row.update(probabilities=list(row["probabilities"].values()), error=None)
    rows = purrceptron.ray.predict(run, data).take_all()
    assert sorted(rows, key=lambda row: row["path"]) == expected


def test_the_table_equals_one_processs(data, run):
    assert_table_equals_one_process(data, run)


def test_also_when_a_worker_is_killed(data, run, nodes_after_a_death):
    assert_table_equals_one_process(data, run)
    assert nodes_after_a_death() == 2


def test_an_unreadable_file_has_a_row_that_says_why(data, run):
    shutil.copytree(data / "down", "some")
    Path("some/torn.jpg").touch()
    rows = purrceptron.ray.predict(run, "some").take_all()
    [torn] = [row for row in rows if row["error"]]
    assert (len(rows), torn["label"]) == (101, None) and "torn.jpg" in torn["error"]


def test_training_uses_the_features_that_were_found(purr, data, settings, run, nodes_after_a_death):
    assert purrceptron.ray.find_features(data, **settings) == 300
    assert nodes_after_a_death()
    assert purrceptron.ray.find_features(data, **settings) == 0
    flags = ["--model", settings["model"], "--picture-size", 224, "--out", "run"]
    [metrics] = purr("train", data, *flags)
    assert metrics["seconds"]["features"] == 0
    assert Path("run/model.safetensors").read_bytes() == (run / "model.safetensors").read_bytes()
