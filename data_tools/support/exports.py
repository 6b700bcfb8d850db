"""A package's public names, each imported on first use, so that `--help` is instant."""

import importlib
import sys
from collections.abc import Mapping
from types import ModuleType
from typing import Any


def export(package_name: str, names_by_module: Mapping[str, str]) -> None:
    """Give a package these names, which are separated by spaces. Editors read `__init__.pyi`."""
    homes = {name: module for module, names in names_by_module.items() for name in names.split()}

    class Package(ModuleType):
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

    package = sys.modules[package_name]
    package.__class__ = Package
    vars(package)["__all__"] = sorted(homes)
