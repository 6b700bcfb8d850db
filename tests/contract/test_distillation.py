"""The recipe `mobile`, taught by the stand-in for SigLIP 2."""

import itertools
import shutil

import numpy as np
import pytest

import fridgesnap_ml as api
from data_tools.support.errors import InputError
from fridgesnap_ml.classification.training import distillation
from fridgesnap_ml.core.backbones.registry import get_backbone
from fridgesnap_ml.core.features.extract import feature_model
from fridgesnap_ml.core.features.store import FeatureSpec
from fridgesnap_ml.core.training import loop


def test_distillation_trains_the_last_blocks_and_resumes(
    shallow, draw_classes, tmp_path, monkeypatch
):
    data = draw_classes(tmp_path / "data", {"tomato": 9, "cucumber": 9})
    extra = draw_classes(tmp_path / "extra", {"x": 2}, seed=1)
    shutil.copytree(data, extra / "again")
    lines, real = [], distillation.fit_probe_on_tuned

    def interrupt_once(line):
        lines.append(line)
        if len(lines) == 1:
            raise KeyboardInterrupt

    # Each later head counts as better, so that the trained weights are the ones that are saved.
    rising = itertools.count()
    monkeypatch.setattr(
        distillation, "fit_probe_on_tuned", lambda *given: (real(*given)[0], next(rising))
    )
    monkeypatch.setattr(loop, "say", interrupt_once)
    options = {
        "backbones": "resnet34_a1",
        "size": 32,
        "epochs": 2,
        "unlabelled": extra,
    }
    with pytest.raises(KeyboardInterrupt):
        api.train(data, tmp_path / "run", "mobile", **options)
    run = api.train(data, tmp_path / "run", "mobile", **options)
    assert [line.split(":")[0][-3:] for line in lines] == ["1/2", "2/2"]
    classifier = api.load_classifier(run.folder)
    before = feature_model(FeatureSpec(get_backbone("resnet34_a1"), 32))
    moved = [
        not np.array_equal(
            *(m.get_layer(f"resnet34_a1.{name}").kernel for m in (before, classifier.engine.graph))
        )
        for name in ("conv1", "layer4.0.conv2")
    ]
    assert moved == [False, True]
    assert run.table("trials").teacher[0] == "siglip2_base"
    assert "teacher siglip2_base" in classifier.card.weights
    assert len(classifier.training_photos.records) == 18 - len(run.photos("test")) + 2
    for row in run.table("predictions").itertuples():
        assert classifier.predict(data / row.path).probability == pytest.approx(
            row.probability, abs=0.03
        )
    draw_classes(extra, {"y": 1}, seed=2)
    with pytest.raises(InputError, match="other unlabelled photos"):
        api.train(data, tmp_path / "run", "mobile", **options)
