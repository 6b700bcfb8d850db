import gc
import importlib
import importlib.metadata
import os
import re
import shutil
import subprocess
import sys
import tarfile
import threading
from functools import partial
from pathlib import Path
from unittest import mock

import hypothesis
import numpy as np
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from PIL import Image

from data_tools.datasets.sample import draw_plate
from data_tools.support import cli
from data_tools.support.errors import InputError, on_command_line
from fridgesnap_ml.core.backbones.builders import with_pooling
from fridgesnap_ml.core.backbones.spec import PREPROCESSING, Backbone
from fridgesnap_ml.core.runtime.hardware import keep_freed_memory
from fridgesnap_ml.core.runtime.host import load_keras_quietly

SHARED = Path(__file__).parents[2] / "shared" / "data"

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=40, database=None
)
hypothesis.settings.load_profile("seeded")


_NO_SHARED = "the real data in ../shared/data is absent"


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a skip, unless for ../shared")


def pytest_collection_modifyitems(items):
    """The slowest files go first, so that no worker is left with one at the end."""
    slowest = ("test_examples.py", "test_pretrained.py", "test_every_task.py", "test_cluster.py")
    items.sort(key=lambda item: item.path.name not in slowest)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if (
        report.skipped
        and item.config.getoption("--no-skips")
        and _NO_SHARED not in str(report.longrepr)
    ):
        report.outcome, report.longrepr = "failed", f"It may not skip: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Parallel workers share it, so that each large backbone is compiled once."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    os.environ["FRIDGESNAP_CACHE"] = str(shared / "cache")


@pytest.fixture(scope="session", autouse=True)
def reuse_memory():
    """As our commands do, which saves the suite about a minute of page faults."""
    token = on_command_line.set(True)
    keep_freed_memory()
    on_command_line.reset(token)


@pytest.fixture(scope="session", autouse=True)
def less_overhead():
    """Our graphs run only a few steps here, so optimising them costs more than it saves."""
    load_keras_quietly()
    import tensorflow as tf

    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
    gc.set_threshold(100_000)  # building a graph makes millions of objects


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FRIDGESNAP_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip(_NO_SHARED)
    return SHARED


@pytest.fixture(scope="session")
def draw_classes():
    """Write class folders of drawings, given each folder's number of them."""

    def draw(root, counts, seed=0, close_up=False):
        rng, foods = np.random.default_rng(seed), {}
        for folder, count in counts.items():
            (root / folder).mkdir(parents=True)
            food = foods.setdefault(
                Path(folder).name, ("tomato", "cucumber", "banana")[len(foods) % 3]
            )
            for number in range(count):
                picture, mask = draw_plate([food], rng)
                box = Image.fromarray(mask).getbbox() if close_up else None
                picture.resize(picture.size, box=box).save(root / folder / f"{number}.png")
        return root

    return draw


@pytest.fixture(scope="session")
def photos(tmp_path_factory, draw_classes):
    """Three classes, whose names a page, a spreadsheet and pandas could each misread."""
    counts = {"<b>$x^$": 15, "=1+1": 15, "NA": 15}
    return draw_classes(tmp_path_factory.mktemp("photos"), counts, close_up=True)


@pytest.fixture(scope="session")
def tiny():
    """A two-layer backbone named `tiny`, with fixed random weights, that needs no download."""
    import keras

    from fridgesnap_ml.core.backbones import registry

    def build(x, backbone):
        for seed, (filters, stride) in enumerate([(8, 4), (16, 2)]):
            start = keras.initializers.HeNormal(seed)
            x = keras.layers.Conv2D(filters, stride, stride, kernel_initializer=start)(x)
            x = keras.layers.ReLU()(keras.layers.BatchNormalization()(x))
        return with_pooling(x)

    backbone = Backbone("tiny", build, "random", PREPROCESSING["imagenet"], 16, "none", stride=8)
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(registry.BACKBONES, "tiny", backbone)
        yield backbone


@pytest.fixture(scope="session")
def pretrained():
    """Download a backbone's weights, or skip the test where that cannot be done."""
    from fridgesnap_ml.core.backbones import registry, weights

    def fetch(name):
        backbone = registry.OWLVIT if name == "owlvit_base" else registry.BACKBONES[name]
        try:
            weights.download(backbone)
        except InputError as error:
            pytest.skip(str(error))
        return backbone

    return fetch


@pytest.fixture(scope="module")
def shallow(pretrained):
    """Only the first blocks of the usual backbones, since Keras's time goes by the layer."""
    import keras
    from keras.src.applications import densenet

    from fridgesnap_ml.core.backbones import blocks, builders, mobile, registry, resnet

    def three_blocks(x, backbone, earlier=()):
        with mock.patch.object(blocks, "DEPTH", 3):
            return builders.dinov2(x, backbone, earlier)

    def without_weights(x, backbone):  # a shorter DenseNet is narrower, so its own would not fit
        keras.utils.set_random_seed(0)
        model = builders.application("DenseNet121", x.shape[1], None)
        return with_pooling(builders.inline(model, model.outputs, x)[0])

    dense_block = densenet.dense_block
    usual = list(map(pretrained, ["resnet34_a1", "mobilenetv3_ra", "dinov2_small"]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(resnet, "_BLOCKS_PER_STAGE", (1, 1, 1, 1))
        patch.setattr(mobile, "_MOBILENET_V3", [stage[:1] for stage in mobile._MOBILENET_V3])
        patch.setattr(densenet, "dense_block", lambda x, _, name: dense_block(x, 1, name))
        patch.setitem(vars(registry.BACKBONES["densenet121_tv"]), "build", without_weights)
        patch.setitem(vars(usual[-1]), "build", three_blocks)
        if isinstance(registry.DINO_BLOCKS.build, partial):  # and not a stand-in already
            patch.setitem(
                vars(registry.DINO_BLOCKS), "build", partial(three_blocks, earlier=(1, 2))
            )
        for backbone in (*usual, registry.BACKBONES["densenet121_tv"], registry.DINO_BLOCKS):
            patch.setitem(vars(backbone), "graph_version", 0)  # keeps them apart in the cache
        yield


@pytest.fixture(scope="session")
def trained(tiny, photos, tmp_path_factory):
    from fridgesnap_ml import train

    run = train(photos, tmp_path_factory.mktemp("trained"), backbones=["tiny"], size=48)
    # A model that says the same of every photo would pass most comparisons.
    assert run.table("predictions").label_probability.mean() > 0.6
    return run


@pytest.fixture(scope="session")
def exported(trained, tmp_path_factory):
    from fridgesnap_ml import export

    return export(trained.model_path, tmp_path_factory.mktemp("exported")).path


@pytest.fixture
def command(capsys):
    """Run a command in this process, and return its exit status, output and errors."""

    def run(name, *arguments):
        module = importlib.import_module(name)
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            cli.run(module.parser, module.main, list(map(str, arguments)))
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def serve():
    """Serve a WSGI app on a free loopback port, and return its address."""
    from werkzeug.serving import make_server

    servers = []

    def start(app):
        servers.append(make_server("127.0.0.1", 0, app, threaded=True))
        threading.Thread(target=servers[-1].serve_forever, daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].port}"

    yield start
    for server in servers:
        server.shutdown()


@pytest.fixture
def page():
    """A phone-sized page in Chromium. A script error on it fails the test."""
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    errors = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 375, "height": 700})
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert not errors


@pytest.fixture(scope="session")
def named(pretrained, tmp_path_factory):
    """The default recipe from names alone, which the drawings are good enough for."""
    from fridgesnap_ml import train

    pretrained("siglip2_base")
    folder = tmp_path_factory.mktemp("named")
    (folder / "foods.txt").write_bytes(
        "tomato\r\n\r\nbanana\r\nGurke: a green cucumber\r\n".encode("utf-16")
    )
    return train(None, folder / "run", classes=folder / "foods.txt")


@pytest.fixture
def uncompiled(monkeypatch):
    """Run saved models in Keras, for tests that load large ones only to use them a few times."""
    monkeypatch.setattr("fridgesnap_ml.core.serving.engines.use_cpu_kernels", lambda: False)


def fetched(*command, **options):
    try:
        return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout
    except (OSError, subprocess.CalledProcessError) as error:
        pytest.skip(f"{command[0]} failed: {error}")


@pytest.fixture(scope="session")
def in_mediapipe(tmp_path_factory):
    """Run a script that can import MediaPipe, which has its own folder since its pins differ."""
    site = tmp_path_factory.mktemp("mediapipe")
    pip = [sys.executable, "-m", "pip", "install", "--no-compile", "--no-deps", "--target", site]
    fetched(*pip, "mediapipe==1.5.0")
    environment = os.environ | {"PYTHONPATH": str(site)}
    return lambda *words: subprocess.check_output([sys.executable, "-c", *words], env=environment)


@pytest.fixture
def open_export(page, tmp_path):
    """Open the page beside a `model.onnx` from disk, with the ONNX Runtime that npm has."""

    def open_page(model):
        index = model.with_name("index.html")
        package = re.search(r"onnxruntime-web@[\d.]+", index.read_text())[0]
        with tarfile.open(
            tmp_path / fetched("npm", "pack", package, cwd=tmp_path).split()[-1]
        ) as tar:
            tar.extractall(tmp_path, filter="data")

        def from_the_package(route):
            name = route.request.url.partition(package)[2]
            kind = "application/wasm" if name.endswith(".wasm") else "text/javascript"
            headers = {"Access-Control-Allow-Origin": "*"}
            route.fulfill(path=tmp_path / f"package{name}", content_type=kind, headers=headers)

        page.route("https://**/*", from_the_package)
        page.goto(index.as_uri())
        page.get_by_label("Choose it").set_input_files(model)
        return page

    return open_page


@pytest.fixture(scope="session")
def small_install():
    """The distributions that requirements-inference.txt installs."""
    lines = (Path(__file__).parents[1] / "requirements-inference.txt").read_text().splitlines()
    waiting, found = [Requirement(line) for line in lines if not line.startswith("#")], {}
    while waiting:
        wanted = waiting.pop()
        name = canonicalize_name(wanted.name)
        if name not in found and (not wanted.marker or wanted.marker.evaluate({"extra": ""})):
            found[name] = importlib.metadata.distribution(name)
            waiting += map(Requirement, found[name].requires or [])
    return found


@pytest.fixture(scope="session")
def only_the_small_install(small_install):
    """A first line for a script, which makes every other library fail to import."""
    absent = [
        module
        for module, owners in importlib.metadata.packages_distributions().items()
        if not {"fridgesnap-ml", *small_install} & set(map(canonicalize_name, owners))
    ]
    assert {"tensorflow", "keras", "sklearn"} <= set(absent)
    return f"import sys; sys.modules.update((x, None) for x in {absent} if x not in sys.modules)\n"
