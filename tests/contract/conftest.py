"""Plates of three foods for every task, and stand-ins for the large backbones.

A stand-in knows tomatoes, cucumbers and bananas by their colours and their names, so the ready
models give answers that can be checked, in seconds and without a download.
"""

import re
import zlib

import numpy as np
import pytest
from PIL import Image

from data_tools.datasets.sample import FOODS, draw_plate
from fridgesnap_ml.core.backbones import registry
from fridgesnap_ml.core.features import extract, text
from fridgesnap_ml.detection.two_stage import proposals
from segmentation.zero_shot import scene, words

KNOWN = ("banana", "cucumber", "tomato")
# For each food, weights on red, green and blue, and a bias, whose sum is positive on its colour.
COLOURS = np.array([[0.4, 0.6, -1, -105], [-1, 1, 0, -25], [1, -1, 0, -90]])
NEUTRAL, TEXT_ONLY = 3, 4  # the next two dimensions of an embedding


def colour_network(backbone, stride, width, start=0, bias=None, vectors=1):
    """Each patch's share of each food's colour, as the first values of an embedding."""
    from keras import layers, ops

    how, colours = backbone.preprocessing, np.r_[COLOURS, [[0, 0, 0, 0]]] / 4
    find = [(colours[:, :3] * how.deviation).T, colours[:, :3] @ how.mean + colours[:, 3]]
    kernel, offsets = np.zeros((4, width)), np.zeros(width)
    for first in range(start, width, (width - start) // vectors):
        kernel[:3, first : first + 3] = 12 * np.eye(3)
        offsets[first + NEUTRAL] = 1
    offsets[:start] = bias or []

    def build(x, backbone):
        """Of the layers that a transformer has, so that it compiles to integers as they do."""
        side, steps = x.shape[1] // stride, [layers.Dense(4), layers.Dense(width)]
        x = x[:, : side * stride, : side * stride]
        x = layers.Reshape((side, stride, side, stride * 4))(layers.Softmax()(steps[0](x)))
        x = steps[1](layers.Reshape((side, side, -1))(ops.transpose(x, (0, 1, 3, 2, 4))))
        steps[0].set_weights(find)
        steps[1].set_weights([np.tile(kernel, (stride**2, 1)) / stride**2, offsets])
        mean = layers.GlobalAveragePooling2D()(x)
        return x, layers.Concatenate()([mean, mean]) if "siglip" in backbone.name else mean

    return build


def read(texts, width):
    """Each text is a little like its food, or like the background, and otherwise like no photo."""
    vectors = np.zeros((len(texts), width), np.float32)
    for row, sentence in zip(vectors, texts, strict=True):
        row[TEXT_ONLY:] = np.random.default_rng(zlib.crc32(sentence.encode())).random(width - 4)
        row /= np.linalg.norm(row)
        subject = re.sub("^(a (photo of|close-up photo of|red) )+", "", sentence)
        for at, name in enumerate(KNOWN):
            row[at] = 0.15 * subject.startswith((name, f"cooked {name}", f"a pack of {name}"))
        if subject.rstrip(".") in words.BACKGROUND:
            row[NEUTRAL] = 0.1
        if subject.rstrip(".") == "food":
            row[:3] = 0.1
    return vectors


@pytest.fixture(scope="package", autouse=True)
def stand_ins(tmp_path_factory):
    def forget():
        for cached in (extract.shared_backbone, scene.shared_backbones, proposals._queries):
            cached.cache_clear()

    siglip, owl = registry.BACKBONES["siglip2_base"], registry.OWLVIT
    # OWL-ViT begins with a box's offsets, and a shift and a scale for its logits.
    box = [0, 0, 2.5, 2.5, -0.11, 100]
    builders = {
        siglip: colour_network(siglip, 16, 768),
        registry.SIGLIP_PATCHES: colour_network(siglip, 16, 768),
        registry.DINO_BLOCKS: colour_network(registry.DINO_BLOCKS, 14, 3 * 384, vectors=3),
        registry.DINO_LATE_BLOCKS: colour_network(registry.DINO_LATE_BLOCKS, 14, 768, vectors=2),
        owl: colour_network(owl, 32, 518, 6, box),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FRIDGESNAP_CACHE", str(tmp_path_factory.mktemp("stand-ins")))
        for backbone, build in builders.items():
            patch.setitem(vars(backbone), "build", build)
        patch.setitem(vars(siglip), "text", lambda _: 768)
        patch.setitem(vars(owl), "text", lambda _: 512)
        patch.setattr(text, "_compiled_encoder", lambda width, _: lambda x: read(x, width))
        forget()
        yield
    forget()


@pytest.fixture(scope="package")
def plates(tmp_path_factory):
    """Plates with masks, a list of all their labels, and a list of those that show one food."""
    root, rng = tmp_path_factory.mktemp("plates"), np.random.default_rng(0)
    numbers = np.zeros(len(FOODS) + 1, np.uint8)
    numbers[[1 + FOODS.index(name) for name in KNOWN]] = 1, 2, 3
    rows = {"one": [], "several": []}
    for part in ("images", "masks"):
        (root / "drawn" / part).mkdir(parents=True)
    (root / "drawn/classes.txt").write_text("\n".join(["background", *KNOWN]))
    for number in range(60):
        foods = [KNOWN[(number + at) % 3] for at in range(1 + number % 2)]
        picture, mask = draw_plate(foods, rng)
        picture.paste(picture.convert("L"), mask=Image.fromarray(mask == 0))  # only food has colour
        picture.save(root / f"drawn/images/{number}.png")
        Image.fromarray(numbers[mask]).save(root / f"drawn/masks/{number}.png")
        for name in ("several",) if foods[1:] else rows:
            rows[name].append(f"drawn/images/{number}.png,{';'.join(foods)}")
    for name, lines in rows.items():
        (root / f"{name}.csv").write_text("\n".join(["path,label", *lines]))
    return root
