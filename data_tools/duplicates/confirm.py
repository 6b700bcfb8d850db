"""Whether two pictures are one photo: once lined up, every difference must be a known edit."""

import cv2
import numpy as np

from data_tools.duplicates import thresholds as limit
from data_tools.duplicates.align import overlaps
from data_tools.duplicates.views import Picture

_SQUARE = np.ones((3, 3), np.uint8)


def confirm(first: Picture, second: Picture) -> tuple[str, ...] | None:
    """The edits that turn one into the other, or None where they are different photos."""
    for overlap in overlaps(first, second):
        # Clipped tones cannot be recovered, so the less clipped picture is the one adjusted.
        a, b = sorted((overlap.first, overlap.second), key=_clipped)
        # A caption's bar can mislead the tone curve, so the tones are also tried as they are.
        for adjusted in (_tone_curve(a, b)[a], a.astype(np.float32)):
            if (edits := _explain(adjusted, b.astype(np.float32))) is not None:
                toned = (
                    ("brighter or darker",)
                    if np.abs(adjusted - a).mean() > limit.RECOLOURED
                    else ()
                )
                return overlap.moves + toned + edits
    return None


def _clipped(pixels: np.ndarray) -> int:
    return int(np.count_nonzero((pixels > limit.WHITE) | (pixels < limit.BLACK)))


def _explain(first: np.ndarray, second: np.ndarray) -> tuple[str, ...] | None:
    a, b = (cv2.cvtColor(x, cv2.COLOR_BGR2YCrCb) for x in (first, second))
    changed = _changed(a, b)
    if changed.mean() > limit.BAR_HEIGHT:
        return None
    is_marked = changed.mean() > limit.NEGLIGIBLE_AREA
    if is_marked and not (_is_overlay(a, b, changed) or _is_overlay(b, a, changed)):
        return None
    if not _details_agree(a[..., 0], b[..., 0], changed):
        return None
    return ("caption or watermark",) if is_marked else ()


def _tone_curve(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """One curve for all channels: a change of exposure keeps hues, another flavour does not."""
    x, y = first.ravel().astype(np.int32), second.ravel().astype(np.int32)
    counts = np.bincount(x // 16 * 511 + y - x + 255, minlength=16 * 511).reshape(16, 511)
    totals = counts.sum(axis=1)
    shifts = (2 * counts.cumsum(axis=1) >= totals[:, None]).argmax(axis=1) - 255
    levels = np.bincount(x // 16, x, 16) / np.maximum(totals, 1)
    common = totals >= limit.COMMON_TONE * len(x)
    tones = np.arange(256)
    curve = tones + np.interp(tones, levels[common], shifts[common])
    return curve.clip(0, 255).astype(np.float32)


def _contrast(plane: np.ndarray) -> np.ndarray:
    return cv2.morphologyEx(plane, cv2.MORPH_GRADIENT, _SQUARE)


def _changed(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Pixels that differ by more than resampling and JPEG explain, which is more along edges."""
    slack = np.minimum(_contrast(a), _contrast(b))
    light = (
        np.abs(a[..., 0] - b[..., 0]) > limit.LIGHT_LEVELS + limit.LIGHT_AT_EDGES * slack[..., 0]
    )
    tint = (
        np.abs(cv2.blur(a[..., 1:] - b[..., 1:], (3, 3)))
        > limit.TINT_LEVELS + limit.TINT_AT_EDGES * slack[..., 1:]
    )
    return light | tint[..., 0] | tint[..., 1]


def _details_agree(a: np.ndarray, b: np.ndarray, changed: np.ndarray) -> bool:
    """Fine texture tells two bananas on white apart, where outline and colour do not."""
    kept = cv2.dilate(changed.astype(np.uint8), _SQUARE, iterations=2) == 0
    smooth = [cv2.GaussianBlur(x, (0, 0), 1.5) for x in (a, b)]
    # Capped, so that one strong outline cannot outvote the texture inside it.
    x, y = ((plane - blur)[kept].clip(-6, 6) for plane, blur in zip((a, b), smooth, strict=True))
    if x @ y <= limit.DETAIL_AGREEMENT * np.sqrt((x @ x) * (y @ y)):
        return False
    # Straight edges, of a carton or of a stock library's bar, are shared by unrelated photos. The
    # mixed derivative is blind to them, and enough of it must lie in the part that agrees.
    x, y = (cv2.Sobel(plane, -1, 1, 1).clip(-4, 4) for plane in smooth)
    shared, energies = x[kept] @ y[kept], sorted(float((z * z).sum()) for z in (x, y))
    return bool(
        shared > limit.CORNERS_OF_PLAINER * energies[0]
        and shared > limit.CORNERS_OF_BUSIER * energies[1]
    )


def _is_overlay(base: np.ndarray, marked: np.ndarray, changed: np.ndarray) -> bool:
    """Whether the changes were drawn over `base`, rather than being another design's."""
    rows, columns = np.nonzero(changed)
    height, width = changed.shape
    top, bottom = np.percentile(rows, (3, 97)) / height
    left, right = np.percentile(columns, (3, 97)) / width
    neutral = _only_fades_colour(base[changed][:, 1:] - 0.5, marked[changed][:, 1:] - 0.5)
    in_margin = top > limit.BOTTOM_MARGIN or bottom < limit.TOP_MARGIN
    if bottom - top <= limit.BAR_HEIGHT:
        spans_picture = changed.any(axis=0).mean() > limit.FULL_WIDTH
        if spans_picture or (
            in_margin and neutral and (top < limit.TOP_EDGE or bottom > limit.BOTTOM_EDGE)
        ):
            return True
    if changed.mean() > limit.MARK_AREA:
        return False
    # A watermark adds edges. One text or picture in the place of another also takes some away.
    before, after = _contrast(base[..., 0])[changed], _contrast(marked[..., 0])[changed]
    adds_edges = (
        after.mean() > limit.ADDED_CONTRAST * before.mean()
        and (before > limit.LOST_EDGE_FACTOR * after + limit.LOST_EDGE_LEVELS).mean()
        < limit.LOST_EDGES
    )
    # Ink changes the light too, where another flavour's colours often do not.
    inked = (np.abs(base[..., 0] - marked[..., 0])[changed] > limit.INK_LEVELS).mean() > limit.INKED
    solid = cv2.morphologyEx(changed.astype(np.uint8), cv2.MORPH_OPEN, np.ones((7, 7), np.uint8))
    lettering = solid.sum() < limit.SOLID * changed.sum()
    lighter = (marked[..., 0] > base[..., 0])[changed].mean()
    if bottom - top > limit.LINE_HEIGHT:
        # Widespread differences mean different photos, unless they look like a grey watermark.
        return (
            adds_edges
            and neutral
            and lettering
            and not limit.ALL_DARKER < lighter < limit.ALL_LIGHTER
        )
    # A line of see-through white only ever lightens, and on a busy photo adds no edges.
    if (
        neutral
        and lettering
        and lighter > limit.WHITE_LINE_LIGHTER
        and right - left > limit.WHITE_LINE_WIDTH
    ):
        return True
    return adds_edges and (neutral or (inked and (lettering or in_margin)))


def _only_fades_colour(base: np.ndarray, marked: np.ndarray) -> bool:
    """Black, white or grey ink moves a pixel's colour towards none, and never to another."""
    kept = ((base * marked).sum(axis=1) / (np.square(base).sum(axis=1) + 1)).clip(
        0, limit.SATURATION_KEPT
    )
    return bool(
        (np.linalg.norm(marked - kept[:, None] * base, axis=1) < limit.HUE_LEVELS).mean()
        > limit.NEUTRAL
    )
