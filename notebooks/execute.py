"""Execute every notebook in place, and keep its results without the progress lines."""

from pathlib import Path

import nbclient
import nbformat

from data_tools.support.console import say
from data_tools.support.files import write_text


def execute(path: Path) -> None:
    notebook = nbclient.execute(nbformat.read(path, 4), cwd=str(path.parent), record_timing=False)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
    write_text(path, nbformat.writes(notebook) + "\n")


if __name__ == "__main__":
    for path in sorted(Path(__file__).parent.glob("*.ipynb")):
        say(path.name)
        execute(path)
