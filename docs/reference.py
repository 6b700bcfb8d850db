"""Write the reference in api.md from the public docstrings: `python docs/reference.py`."""

import importlib
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fridgesnap_ml.classification.paper.config import Grid
from fridgesnap_ml.classification.sweep import Sweep
from fridgesnap_ml.core.settings import by_keyword
from fridgesnap_ml.core.tasks.registry import get_task, variants_of
from segmentation.recipes import Ablation

PAGE = Path(__file__).with_name("api.md")
PACKAGES = ("fridgesnap_ml", "segmentation", "data_tools")
_MARKER = "<!-- docs/reference.py writes all that follows. -->\n"
# The methods that users may rely on. The others serve our own code.
_METHODS = {
    "Classifier": ("classes", "keras_model", "predict", "embed", "embed_text", "explain"),
    "Segmenter": ("classes", "keras_model", "predict", "segment", "explain"),
    "MultiLabelClassifier": ("classes", "keras_model", "predict", "explain"),
    "Detector": ("classes", "keras_model", "predict", "explain"),
    "Dataset": ("arrays", "tf_dataset"),
    "Run": ("table",),
}
_HIDDEN = ("self", "task", "options")
# Whose fields are listed as a call's `settings`.
_SETTINGS = {
    "fridgesnap_ml.train": [x for t in variants_of("classifier") for x in t.recipes.values()],
    "fridgesnap_ml.sweep": [Sweep()],
    "fridgesnap_ml.Grid": [Grid()],
    "fridgesnap_ml.detect": [get_task("detector").predictor],
    "segmentation.train": list(get_task("segmenter").recipes.values()),
    "segmentation.ablation": [Ablation()],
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
    return {
        name: p for name, p in inspect.signature(value).parameters.items() if name not in _HIDDEN
    }


def _entry(name: str, value: Any) -> str:
    text, parameters = inspect.getdoc(value) or "", parameters_of(value)
    title = f"{name}()" if inspect.isfunction(value) else name
    parts = [f"### `{title}`", re.split(r"\n\n(?:Args:|Attributes:|Returns:|>>>)", text)[0]]
    defaults = {key: p.default for key, p in parameters.items() if p.default is not p.empty}
    rows = []
    for key, meaning in described(value).items():
        default = f"={defaults[key]!r}" if key in defaults else ""
        rows.append(f"- `{key}{default}`: {meaning}")
    if name == "fridgesnap_ml.train":
        switches = variants_of("classifier")[1:]
        rows += [f"- `{task.switch}=False`: {task.__doc__}" for task in switches]
    for key, (setting, default) in by_keyword(_SETTINGS.get(name, ())).items():
        if key not in parameters:
            rows.append(f"- `{key}={default!r}`: {setting.help}")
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
