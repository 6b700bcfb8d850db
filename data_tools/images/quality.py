"""Whether a photo is too dark or too blurred to learn from, judged on its thumbnail."""

import io

import cv2
import numpy as np
from PIL import Image

_DARK_LEVEL = 60
_BLURRED_BELOW = 0.03


def quality_problem(thumbnail: bytes) -> tuple[str, str] | None:
    """The problem and its detail, if there is one."""
    picture = Image.open(io.BytesIO(thumbnail))
    if (level := np.percentile(np.asarray(picture).max(axis=-1), 99)) < _DARK_LEVEL:
        return "dark", f"its brightest part is at {level:.0f} of 255"
    grey = np.asarray(picture.convert("L"), np.float32)
    # Compare the sharpest edges with the overall contrast, so that a plain background does not
    # count as blur.
    edges = np.percentile(np.abs(cv2.Laplacian(grey, cv2.CV_32F)), 99)
    sharpness = edges / max(1.0, np.ptp(np.percentile(grey, [1, 99]))) / 2
    return ("blurred", f"sharpness {sharpness:.3f}") if sharpness < _BLURRED_BELOW else None
