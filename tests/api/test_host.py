"""What we ask of the program that imports us, of its environment, and of other libraries."""

import ast
import importlib.metadata
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from fridgesnap_ml.core.runtime import hardware

ROOT = Path(__file__).parents[2]
PACKAGES = ("data_tools", "fridgesnap_ml", "segmentation")


def run_python(script, *arguments):
    return subprocess.run(
        [sys.executable, "-c", script, *map(str, arguments)], text=True, capture_output=True
    )


def test_importing_is_light_and_a_command_does_not_hide_its_function():
    script = """
import sys, data_tools, fridgesnap_ml, segmentation
print({"numpy", "PIL", "keras"} & set(sys.modules), fridgesnap_ml.__version__)
import fridgesnap_ml.predict, segmentation.train
print(callable(fridgesnap_ml.predict), callable(segmentation.train))
"""
    version = importlib.metadata.version("fridgesnap-ml")
    assert run_python(script).stdout == f"set() {version}\nTrue True\n"


def test_training_and_predicting_change_no_setting_of_the_host(photos, tmp_path):
    script = """
import logging, os, random, signal, sys
import keras, matplotlib, numpy as np, sklearn
from PIL import Image

Image.init()
keras.config.set_dtype_policy("mixed_bfloat16")
encoder = keras.Sequential([keras.Input((32, 32, 3)), keras.layers.Conv2D(8, 4, 4)])

def settings():
    return dict(os.environ) | {
        "pixels": Image.MAX_IMAGE_PIXELS, "formats": sorted(Image.OPEN),
        "random": random.getstate(), "numpy": np.random.get_state()[1].tolist(),
        "plots": dict(dict.items(matplotlib.rcParams)), "policy": keras.config.dtype_policy().name,
        "log": logging.root.level, "signal": signal.getsignal(signal.SIGTERM),
    }

before = settings()
import fridgesnap_ml as fs
fs.register_backbone("mine", encoder, "unit")
run = fs.train(sys.argv[1], sys.argv[2], backbones="mine", size=32)
fs.predict(run.folder, sys.argv[1])[0].plot()
after = settings()
print([name for name in after if after[name] != before.get(name)])
"""
    result = run_python(script, photos, tmp_path / "run")
    assert result.stdout == "[]\n", result.stderr


def test_the_small_install_is_small_and_enough_to_predict_and_serve(
    exported, photos, small_install, only_the_small_install
):
    files = [file.locate() for each in small_install.values() for file in each.files]
    assert sum(file.stat().st_size for file in files if file.exists()) < 500e6
    script = f"""{only_the_small_install}
import json
import fridgesnap_ml as fs, segmentation.serve, segmentation.calls
from fridgesnap_ml.core.serving.http import create_service
from fridgesnap_ml.core.tasks.registry import get_task
model = fs.load_classifier(sys.argv[1])
(result,) = fs.predict(model, sys.argv[2])
result.plot()
client = create_service(model, get_task("classifier").routes(model), None).test_client()
served = client.post("/predict", data=result.path.read_bytes()).json
print(json.dumps([result.label, served["predictions"][0]["label"]]))
"""
    result = run_python(script, exported, photos / "NA" / "0.png")
    assert json.loads(result.stdout or "0") == ["NA", "NA"], result.stderr


# Each private name of another library that we use, and why no public one serves. The tests of the
# feature that is named fail if the library drops it.
PRIVATE_NAMES = {
    "_inbound_nodes": "8-bit transformers: only a Keras node has an operation's plain arguments",
    "_keras_history": "8-bit transformers: it alone leads from a tensor back to its layer",
    "_nodes_by_depth": "fine-tuning and U-Net encoders: a shared layer's `output` is ambiguous",
    "_experimental_calibrate_only": "int8 exports: the converter cannot clip its own ranges",
    "tensorflow.lite.python.convert": "int8 exports: it alone quantises with the clipped ranges",
    "tensorflow.lite.python.convert_phase": "engines: a model that LiteRT lacks raises its error",
    "numba.core.cgutils": "the fused head: Numba's own guide to intrinsics uses it",
    "ingredient_parser.en": "recipes: its tagger is replaced, which would download from GitHub",
}


def test_we_use_no_other_private_names_of_other_libraries():
    sources = [path.read_text() for name in PACKAGES for path in (ROOT / name).rglob("*.py")]
    ours = {name for text in sources for name in re.findall(r"(?:def |self\.)(_\w+)", text)}
    internal = r"^(?!data_tools|fridgesnap_ml|segmentation).*(\.(_|src|core|python|en)\b|\._)"
    used = set()
    for node in (node for text in sources for node in ast.walk(ast.parse(text))):
        if isinstance(node, ast.Attribute) and re.match(r"_[a-z]", node.attr):
            used |= {node.attr} - ours
        elif isinstance(node, ast.ImportFrom) and re.match(internal, node.module):
            used.add(node.module)
    assert used == set(PRIVATE_NAMES)


def test_a_half_built_model_and_other_threads_output_survive_training(photos, tmp_path):
    script = """
import os, sys, threading, keras, fridgesnap_ml as fs

done, written = threading.Event(), []
def write():
    while not done.wait(0.01):
        written.append(os.write(2, b"<tick>"))

pixels = keras.Input((32, 32, 3))
first = keras.layers.Conv2D(8, 4, 4)(pixels)
fs.register_backbone("mine", keras.Model(pixels, first), "unit")
(thread := threading.Thread(target=write)).start()
fs.train(sys.argv[1], sys.argv[2], "paper-baseline", backbones="mine", size=32, epochs=1,
         callbacks=[keras.callbacks.Callback()])
done.set()
thread.join()
keras.Model(pixels, keras.layers.Conv2D(8, 1)(first))
print(len(written))
"""
    result = run_python(script, photos, tmp_path / "run")
    assert result.stdout == f"{result.stderr.count('<tick>')}\n", result.stderr[-2000:]


@pytest.mark.parametrize(("backend", "int8"), [("tensorflow", True), ("jax", False)])
def test_the_features_do_not_depend_on_whether_keras_is_loaded(backend, int8, monkeypatch):
    script = """
from fridgesnap_ml.core.backbones.registry import DINO_BLOCKS
from fridgesnap_ml.core.features.extract import fastest_spec
print(fastest_spec(DINO_BLOCKS, 28).int8)
import keras
print(fastest_spec(DINO_BLOCKS, 28).int8)
"""
    monkeypatch.setenv("KERAS_BACKEND", backend)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "-1")
    before, after = run_python(script).stdout.split()
    assert before == after == str(int8)


def test_a_card_that_cannot_be_used_is_named_with_the_remedy(monkeypatch):
    monkeypatch.setattr(hardware, "gpu_count", lambda: 0)
    monkeypatch.setattr(hardware, "_has_nvidia_card", lambda: True)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert re.fullmatch(
        r'Training on the CPU .* install "\.\[cuda\]"', hardware.where_training_runs()
    )
