"""The docs and the results pages, checked against the code."""

import importlib
import inspect
import re
import shlex
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

from fridgesnap_ml.__main__ import COMMANDS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("results/*.md")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_the_docs_commands_parse_and_their_links_exist(page):
    text = page.read_text().replace("\\\n", " ")
    for line in re.findall(r"python -m (\w+\.[^`\n#|]+)", text):
        name, *arguments = shlex.split(line)
        module = importlib.import_module(f"{name}.__main__" if name.endswith(".app") else name)
        module.parser().parse_args(arguments)
    for line in re.findall(r"(?:^    |^|`)fridgesnap ([a-z][^`\n#|]*)", text, re.M):
        name = max((name for name in COMMANDS if f"{line} ".startswith(f"{name} ")), key=len)
        if arguments := shlex.split(line.removeprefix(name)):
            importlib.import_module(COMMANDS[name]).parser().parse_args(arguments)
    for target in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / target).exists(), target


def test_the_results_page_and_the_notebooks_show_what_the_result_files_hold():
    texts = [page.read_text() for page in ROOT.glob("results/*.md")]
    for path in ROOT.glob("notebooks/*.ipynb"):
        texts += [cell.source for cell in nbformat.read(path, 4).cells]
    assert list(map(importlib.import_module("results.page").filled, texts)) == texts


def test_help_needs_no_heavy_import():
    script = f"""
import importlib, sys
for name in {list(COMMANDS.values())}:
    importlib.import_module(name).parser().format_help()
print(*{{"tensorflow", "keras", "pandas", "sklearn"}} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "\n"


def test_the_api_reference_is_current_and_describes_every_parameter():
    reference = importlib.import_module("docs.reference")
    assert reference.filled(reference.PAGE.read_text()) == reference.PAGE.read_text()
    for name, value in reference.public_objects():
        if not inspect.getdoc(value).startswith("As `"):
            assert set(reference.parameters_of(value)) <= set(reference.described(value)), name
