"""Write the reference in api.md from the public docstrings: `python docs/reference.py`."""

import dataclasses
import importlib
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

PAGE = Path(__file__).with_name("api.md")
PACKAGES = ("fridgesnap_ml", "segmentation", "data_tools")
_MARKER = "<!-- docs/reference.py writes all that follows. -->\n"
# The methods that users may rely on. The others serve our own code.
_METHODS = {
    "Classifier": ("classes", "keras_model", "predict", "embed", "embed_text", "explain"),
    "Segmenter": ("classes", "keras_model", "predict", "segment", "explain"),
    "Dataset": ("arrays", "tf_dataset"),
    "Run": ("table",),
}


def public_objects() -> Iterator[tuple[str, Any]]:
    """Each public function, class and method, once, under its full name."""
    seen = []
    for package in map(importlib.import_module, PACKAGES):
        for name in sorted(package.__all__, key=lambda name: (name[0].isupper(), name)):
            value = getattr(package, name)
            if callable(value) and value not in seen:
                seen.append(value)
                yield f"{package.__name__}.{name}", value
                for method in _METHODS.get(name, ()):
                    yield f"{name}.{method}", getattr(value, method)


def described(value: Any) -> dict[str, str]:
    """The text of each parameter or attribute that a docstring lists."""
    entries = re.findall(r"^    (\w+): (.+(?:\n        .+)*)", inspect.getdoc(value) or "", re.M)
    return {name: " ".join(text.split()) for name, text in entries}


def parameters_of(value: Any) -> dict[str, inspect.Parameter]:
    if not inspect.isfunction(value):
        return {}
    return {name: p for name, p in inspect.signature(value).parameters.items() if name != "self"}


def _entry(name: str, value: Any) -> str:
    text, parameters = inspect.getdoc(value) or "", parameters_of(value)
    if inspect.isfunction(value):
        name += "()"
    parts = [f"### `{name}`", re.split(r"\n\n(?:Args:|Attributes:|Returns:|>>>)", text)[0]]
    defaults = {key: p.default for key, p in parameters.items() if p.default is not p.empty}
    if name.endswith(".Grid"):
        defaults = {field.name: field.default for field in dataclasses.fields(value)}
    rows = []
    for key, meaning in described(value).items():
        default = f"={defaults[key]!r}" if key in defaults else ""
        rows.append(f"- `{key}{default}`: {meaning}")
    if returned := re.search(r"^Returns:\n((?:    .+\n?)+)", text, re.M):
        rows.append(f"- **Returns:** {' '.join(returned[1].split())}")
    if rows:
        parts.append("\n".join(rows))
    if ">>>" in text:
        parts.append(f"```pycon\n{text[text.index('>>>') :]}\n```")
    return "\n\n".join(parts)


def filled(page: str) -> str:
    entries = [_entry(name, value) for name, value in public_objects()]
    return page.partition(_MARKER)[0] + _MARKER + "\n" + "\n\n".join(entries) + "\n"


if __name__ == "__main__":
    PAGE.write_text(filled(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
