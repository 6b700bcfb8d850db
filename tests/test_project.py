"""The docs, the notebooks and the layering, checked against the code."""

import importlib
import re
import shlex
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("results/*.md")]
COMMANDS = [
    *(f"data_tools.{name}" for name in ["dedup", "audit"]),
    *(
        f"fridgesnap_ml.{name}"
        for name in [
            "sweep",
            "train",
            "predict",
            "evaluate",
            "explain",
            "export",
            "cache",
            "app.__main__",
        ]
    ),
    *(f"segmentation.{name}" for name in ["ablation", "train", "predict", "evaluate", "explain"]),
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_the_docs_commands_parse_and_their_links_exist(page):
    text = page.read_text().replace("\\\n", " ")
    for line in re.findall(r"python -m (\w+\.[^`\n#|]+)", text):
        name, *arguments = shlex.split(line)
        module = importlib.import_module(name + ".__main__" * (name == "fridgesnap_ml.app"))
        module.parser().parse_args(arguments)
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists(), target


def test_the_results_page_shows_what_its_files_hold():
    page = (ROOT / "results/README.md").read_text()
    assert importlib.import_module("results.page").filled(page) == page


def test_help_needs_no_heavy_import():
    script = f"""
import importlib, sys
for name in {COMMANDS}:
    importlib.import_module(name).parser().format_help()
print(*{{"tensorflow", "keras", "pandas", "sklearn"}} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "\n"


@pytest.mark.parametrize(
    ("package", "forbidden"),
    [
        ("data_tools", "keras|tensorflow|fridgesnap_ml|segmentation"),
        ("fridgesnap_ml", r"segmentation|data_tools\.masks"),
    ],
)
def test_imports_point_one_way(package, forbidden):
    for path in (ROOT / package).rglob("*.py"):
        assert not re.search(rf"^\s*(from|import) ({forbidden})\b", path.read_text(), re.M), path


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_the_notebooks_run_at_the_smallest_scale(path, pretrained, tmp_path_factory, monkeypatch):
    for name in ("mobilenetv3_ra", "resnet34_a1"):
        pretrained(name)
    monkeypatch.setenv("FRIDGESNAP_SCALE", "smallest")
    folder = tmp_path_factory.getbasetemp() / "notebooks"  # shared, so that each run is made once
    folder.mkdir(exist_ok=True)
    notebook = nbclient.execute(nbformat.read(path, 4), cwd=str(folder), timeout=600)
    assert any(output.get("data") for cell in notebook.cells for output in cell.get("outputs", []))
