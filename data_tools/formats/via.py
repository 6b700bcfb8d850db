"""The VGG Image Annotator, versions 1 and 2: an export, or a saved project."""

from pathlib import Path
from typing import Any

import numpy as np

from data_tools.formats.scan import Scan
from data_tools.formats.shapes import Annotated, Annotations, Shape
from data_tools.support.errors import InputError

_USUAL_ATTRIBUTES = ("label", "class", "name", "category", "type", "food", "object")


def find(scan: Scan) -> list[Path]:
    return [path for path, keys in scan.json_keys.items() if "regions" in keys]


def read(scan: Scan) -> Annotations:
    result = Annotations(shows_upright=True)
    for path in find(scan):
        content = scan.json(path)
        try:
            entries = _values(content.get("_via_img_metadata", content))
            regions = [(entry["filename"], _values(entry["regions"])) for entry in entries]
            attribute = _class_attribute(path, [each for _, part in regions for each in part])
            options = _option_names(content, attribute)
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(f"{path} is not a whole VIA file ({error!r})") from error
        for entry, (reference, drawn) in zip(entries, regions, strict=True):
            with result.reading(f"{scan.name(path)}: {reference}"):
                if not drawn:  # VIA lists every photo that was opened, labelled or not
                    raise InputError("nothing is drawn on it")
                shapes = [_shape(region, _label(region, attribute, options)) for region in drawn]
                photo, length = scan.lookup.find(reference, path), int(entry.get("size") or 0)
                file_bytes = length if length > 0 else None
                result.photos.append(
                    Annotated(photo, path, list(filter(None, shapes)), file_bytes=file_bytes)
                )
    return result


def _values(items: Any) -> list:
    return list(items.values()) if isinstance(items, dict) else items


def _class_attribute(path: Path, regions: list[dict]) -> str | None:
    names = sorted({k for each in regions for k, v in each["region_attributes"].items() if v})
    usual = [name for wanted in _USUAL_ATTRIBUTES for name in names if name.lower() == wanted]
    if len(names) > 1 and not usual:
        raise InputError(
            f"{path}: the attributes {' and '.join(names)} could each hold the class; rename the "
            "right one to label"
        )
    return next(iter(usual or names), None)


def _option_names(content: dict[str, Any], attribute: str | None) -> dict[str, str]:
    """A dropdown stores the id of its choice. A saved project also has the name for each id."""
    definition = content.get("_via_attributes", {}).get("region", {}).get(attribute, {})
    if definition.get("type") == "image":  # these options are the addresses of icons
        return {}
    return {key: name for key, name in definition.get("options", {}).items() if name}


def _label(region: dict[str, Any], attribute: str | None, options: dict[str, str]) -> Any:
    if attribute is None:
        return "object"
    label = region["region_attributes"].get(attribute)
    if isinstance(label, dict):  # a set of check boxes
        ticked = [name for name, is_ticked in label.items() if is_ticked]
        if len(ticked) > 1:
            raise InputError(f"one of its shapes is both {ticked[0]} and {ticked[1]}")
        label = next(iter(ticked), None)
    return options.get(str(label), label)


def _shape(region: dict[str, Any], label: Any) -> Shape | None:
    drawn = {k: np.array(v, float) for k, v in region["shape_attributes"].items() if k != "name"}
    match drawn:
        case {"all_points_x": xs, "all_points_y": ys}:
            return Shape.polygon(label, list(zip(xs, ys, strict=True)))
        case {"x": x, "y": y, "width": width, "height": height}:
            return Shape.rectangle(label, *np.array([x, y, x + width, y + height]))
        case {"cx": x, "cy": y, "r": radius}:
            return Shape.ellipse(label, (x, y), (radius, radius))
        case {"cx": x, "cy": y, "rx": across, "ry": down} as oval:
            return Shape.ellipse(label, (x, y), (across, down), float(oval.get("theta", 0)))
    return None
