"""A segmenter that goes by colour, and trays of flat colours, whose masks are known by hand."""

import numpy as np
from PIL import Image

from fridgesnap_ml.core.serving.card import Card
from fridgesnap_ml.core.serving.engines import Engine
from segmentation.serving.segmenter import Segmenter

CLASSES = ["background", "red", "green", "blue"]
COLOURS = np.array([[0, 0, 0], [255, 0, 0], [0, 255, 0], [0, 0, 255]], np.uint8)


class ByColour(Engine):
    """Each colour channel is the logit of a food."""

    def __call__(self, pixels):
        return np.concatenate([np.full_like(pixels[..., :1], 100), pixels], axis=-1) / 20


def colour_segmenter(classes=CLASSES):
    return Segmenter(Card("segmenter", classes, 64, [], "colours"), ByColour())


def tray(path, *patches, side=64):
    """Each patch is a colour with its first and last row, of 64."""
    pixels = np.zeros((64, 64, 3), np.uint8)
    for colour, top, bottom in patches:
        pixels[top:bottom] = colour
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).resize((side, side), Image.Resampling.NEAREST).save(path)
    return path
