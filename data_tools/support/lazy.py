"""Public names that are imported on first use, so that importing a package is instant."""

import ast
import importlib
import inspect
import sys
from types import ModuleType
from typing import Any


def export_lazily(package_name: str) -> None:
    """Make the imports under a package's `if TYPE_CHECKING:` its attributes, and its `__all__`.

    Type checkers and editors read that same block, so the list of names is written once.
    """
    package = sys.modules[package_name]
    block = next(n for n in ast.parse(inspect.getsource(package)).body if isinstance(n, ast.If))
    homes = {
        alias.name: str(node.module)
        for node in block.body
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    }

    class LazyPackage(ModuleType):
        def __getattr__(self, name: str) -> Any:
            if name not in homes:
                raise AttributeError(f"module {package_name!r} has no attribute {name!r}")
            return getattr(importlib.import_module(homes[name]), name)

        def __setattr__(self, name: str, value: Any) -> None:
            # Importing the command `train` must not put its module in the place of the function.
            if not (name in homes and isinstance(value, ModuleType)):
                super().__setattr__(name, value)

        def __dir__(self) -> list[str]:
            return sorted({*super().__dir__(), *homes})

    package.__class__ = LazyPackage
    vars(package)["__all__"] = sorted(homes)
