import ipaddress
import time
from contextlib import suppress
from types import SimpleNamespace

import pandas as pd
import psutil
import pytest

from data_tools.support.files import temporary_cache
from data_tools.support.parallel import cores
from fridgesnap_ml import Grid, sweep, train
from fridgesnap_ml.core.backbones.registry import get_backbone
from fridgesnap_ml.core.features.extract import extracting_with, fastest_spec
from fridgesnap_ml.core.training import cluster as ours
from fridgesnap_ml.core.training.cluster import extracting_on


@pytest.fixture
def two_nodes(monkeypatch):
    """A cluster on loopback. Its second node is lost just after the first trials are handed out."""
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    from ray.cluster_utils import Cluster  # only now, since Ray reads those as it loads

    small = {"num_cpus": 1, "object_store_memory": 100_000_000}
    cluster = Cluster(True, head_node_args=small | {"include_dashboard": False})
    raylet = psutil.Process(cluster.add_node(**small).all_processes["raylet"][0].process.pid)
    lost, hand_out = [], ours.Cluster.map

    def hand_out_and_lose_a_node(self, task, arguments, title):
        results = hand_out(self, task, arguments, title)
        if len(arguments) > 1 and not lost:
            time.sleep(1)
            lost.append(raylet)
            for process in (raylet, *raylet.children(True)):
                with suppress(psutil.Error):
                    process.kill()
        return results

    monkeypatch.setattr(ours.Cluster, "map", hand_out_and_lose_a_node)
    yield cluster.address, lost
    cluster.shutdown()


def test_two_nodes_give_the_local_tables_although_one_is_lost(
    pretrained, photos, tmp_path, two_nodes
):
    (address, lost), backbone = two_nodes, pretrained("mobilenetv3_ra").name
    grid = Grid(backbone, ("adam", "sgd", "adamax"), 32, 0.5, "relu", epochs=3, single_run=True)

    def tables(folder, **options):
        swept = sweep(photos, folder / "sweep", grid, **options)
        trained = train(photos, folder / "train", backbones=backbone, size=40, **options)
        found = [swept.table(f"table{n}") for n in (2, 3, 4)] + [trained.table("trials")]
        return [table.drop(columns=["seconds", "hardware"], errors="ignore") for table in found]

    spread = tables(tmp_path / "ray", ray=address)
    with temporary_cache():
        local = tables(tmp_path / "local")
    assert lost
    for first, second in zip(spread, local, strict=True):
        pd.testing.assert_frame_equal(first, second, atol=1e-4)


def test_workers_with_gpus_extract_in_float32_whatever_the_driver_has():
    for has_gpus in (True, False):
        with extracting_with(SimpleNamespace(has_gpus=has_gpus)):
            assert fastest_spec(get_backbone("siglip2_base"), 192).int8 is not has_gpus


def test_a_local_cluster_listens_on_loopback_only_and_a_task_keeps_to_its_cores(trained):
    with extracting_on("local", trained) as cluster:
        assert list(cluster.map(cores, [()], "Cores")) == [max(1, min(4, cores() // 2))]
        children = psutil.Process().children(recursive=True)
        found = {
            c.laddr.ip
            for child in children
            for c in child.net_connections()
            if c.status == "LISTEN"
        }
    assert found
    assert all(ipaddress.ip_address(a.removeprefix("::ffff:")).is_loopback for a in found), found
