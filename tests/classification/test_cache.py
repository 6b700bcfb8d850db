import os
import shutil
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from data_tools.datasets.manifest import load_manifest
from data_tools.support.errors import InputError
from data_tools.support.files import cache_root
from fridgesnap_ml.core.backbones.registry import BACKBONES
from fridgesnap_ml.core.backbones.spec import PREPROCESSING
from fridgesnap_ml.core.features import store
from fridgesnap_ml.core.features.extract import cached_features, feature_model, make_extractor
from fridgesnap_ml.core.features.store import FeatureSpec, FeatureStore

SPEC = FeatureSpec(BACKBONES["densenet121_tv"], 64)
pytestmark = pytest.mark.usefixtures("empty_cache")


def digests(numbers):
    return [f"{number:064x}" for number in numbers]


def add(numbers):
    FeatureStore(SPEC).append(digests(numbers), np.outer(numbers, np.ones(5000)))


def test_whatever_changes_the_features_changes_the_key():
    changes = [
        {"size": 80},
        {"scaling": "unit"},
        {"pooled": True},
        {"backbone": replace(SPEC.backbone, weights="other@1")},
        {},
    ]
    assert len({FeatureStore(replace(SPEC, **change)).folder for change in changes}) == 5


def test_cut_off_and_damaged_records_are_missing_not_wrong():
    add([0, 1, 2, 3])
    path = FeatureStore(SPEC).folder / "records.bin"
    os.truncate(path, path.stat().st_size - 7)
    with path.open("r+b") as file:
        file.seek(15000)
        file.write(bytes(10))
    assert FeatureStore(SPEC).missing(digests(range(4))) == digests([1, 3])
    add([1, 3])
    assert (FeatureStore(SPEC).features(digests(range(4)))[:] == np.arange(4)[:, None]).all()


def test_writers_that_share_a_store_do_not_mix():
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(add, np.arange(300).reshape(60, 5)))
    assert (FeatureStore(SPEC).features(digests(range(300)))[:] == np.arange(300)[:, None]).all()


def test_extraction_goes_on_from_the_last_batch(tiny, photos, monkeypatch):
    spec, listed, append, sizes = (
        FeatureSpec(tiny, 32),
        load_manifest(photos).photos,
        FeatureStore.append,
        [],
    )

    def interrupted_once(store, batch, values):
        sizes.append(len(batch))
        if len(sizes) == 2:
            raise KeyboardInterrupt
        append(store, batch, values)

    monkeypatch.setattr(FeatureStore, "append", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        cached_features(spec, listed)
    assert len(cached_features(spec, listed)) == 45
    assert sizes == [16, 16, 16, 13]


def test_a_small_disk_is_reported_before_the_work(photos, tmp_path, monkeypatch):
    from fridgesnap_ml import sweep

    monkeypatch.setattr(shutil, "disk_usage", lambda path: namedtuple("Usage", "free")(1000))
    with pytest.raises(InputError, match="the feature cache needs"):
        sweep(photos, tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_clearing_spares_what_is_not_ours(empty_cache, command):
    add([1])
    (empty_cache / "photos").mkdir()
    (empty_cache / "photos/holiday.jpg").touch()
    assert "densenet121_tv-64" in command("fridgesnap_ml.cache", "--clear")[1]
    assert [path.name for path in empty_cache.rglob("*") if path.is_file()] == ["holiday.jpg"]


def test_the_key_follows_the_preprocessing_values_and_the_graph_version():
    changes = [{}, {"graph_version": 2}, {"preprocessing": PREPROCESSING["unit"]}]
    specs = [replace(SPEC, backbone=replace(SPEC.backbone, **change)) for change in changes]
    assert len({FeatureStore(spec).folder for spec in specs}) == 3


def test_each_record_is_checked_once_and_only_when_wanted(monkeypatch):
    add(range(6))
    checked, checksum = [], store._checksum
    monkeypatch.setattr(store, "_checksum", lambda *parts: checked.append(1) or checksum(*parts))
    for _ in range(3):
        FeatureStore(SPEC).features(digests([1, 4]))
    assert len(checked) == 2


def test_a_photo_edited_during_a_run_is_not_stored_under_its_old_digest(tiny, photos, tmp_path):
    listed = load_manifest(shutil.copytree(photos, tmp_path / "photos")).photos
    shutil.copy(listed[1].path, listed[0].path)
    with pytest.raises(InputError, match="changed during this run"):
        cached_features(FeatureSpec(tiny, 32), listed)
    assert FeatureStore(FeatureSpec(tiny, 32)).missing([listed[0].digest])


def test_a_convnets_sizes_share_one_compiled_model_and_keep_their_own_features(tiny):
    backbone = replace(tiny, any_size=True, min_size=24)
    for size in (32, 45):
        spec = FeatureSpec(backbone, size)
        pixels = np.random.default_rng(size).uniform(0, 255, (2, size, size, 3))
        (features,) = make_extractor(spec)([pixels])
        np.testing.assert_allclose(features, feature_model(spec)(pixels), atol=1e-4)
    assert len(list((cache_root() / "compiled").glob("*.bin"))) == 1
    with pytest.raises(InputError, match="at least 24 px"):
        make_extractor(FeatureSpec(backbone, 16))
