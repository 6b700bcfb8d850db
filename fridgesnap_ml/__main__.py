"""The `fridgesnap` command, which runs the commands of all three packages."""

import sys

from data_tools.support.cli import dispatch

_TOOLS = ("train", "predict", "evaluate", "compare", "ensemble", "explain", "export", "serve")
_OWN = (*_TOOLS, "prepare", "detect", "search", "review", "sweep", "accounts", "cache")
SEGMENTATION_COMMANDS = {
    name: f"segmentation.{name}" for name in (*_TOOLS, "prepare", "ablation", "leftovers")
}
COMMANDS = {
    **{name: f"fridgesnap_ml.{name}" for name in _OWN},
    "app": "fridgesnap_ml.app.__main__",
    **{name: f"data_tools.{name}" for name in ("audit", "dedup")},
    **{f"segmentation {name}": module for name, module in SEGMENTATION_COMMANDS.items()},
}


def main(program: str = "fridgesnap") -> None:
    dispatch(program, COMMANDS, sys.argv[1:])


if __name__ == "__main__":
    main("python -m fridgesnap_ml")
