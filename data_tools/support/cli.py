"""What makes the commands alike: argument types, one-line errors and the command lists."""

import argparse
import importlib
import io
import math
import signal
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NoReturn

from data_tools.support.errors import InputError, on_command_line, one_line

DATA_HELP = "class folders, split folders, a CSV list, boxes, sample, fridgesnap or tfds:NAME"
MODEL_HELP = "foods, a .keras, .tflite or .onnx file, or its folder"


class Parser(argparse.ArgumentParser):
    """An argument parser whose errors are one line."""

    def __init__(self, command: str, description: str | None) -> None:
        super().__init__(prog=f"python -m {command}", description=description)

    def parse_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Also take a `DIR` that follows an option, which argparse before 3.12 leaves over."""
        found, extra = self.parse_known_args(args, namespace)
        if getattr(found, "data", "") is None and "folder" in found:
            if not extra or extra[0].startswith("-"):
                self.error("name the data, as DIR or with --data")
            found.data = extra.pop(0)
        if extra:
            self.error(f"unrecognized arguments: {' '.join(extra)}")
        return found

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message} (see --help)\n")

    def add_split_seed(self) -> None:
        self.add_argument(
            "--split-seed", type=seed, default=0, help="seed of the split (default: 0)"
        )

    def add_run_options(self, data_help: str, data_required: bool = True) -> None:
        self.add_argument("--data", required=data_required, help=data_help)
        self.add_argument(
            "--out",
            type=Path,
            required=True,
            metavar="RUN",
            help="run folder to write, or to go on with",
        )
        self.add_split_seed()

    def add_training_options(self) -> None:
        """The options that the training commands of both tasks share."""
        self.add_argument("--size", type=positive, help="in pixels, in place of the recipe's")
        self.add_argument("--epochs", type=positive, help="in place of the recipe's")
        self.add_argument("--learning-rate", type=rate, help="in place of the recipe's")
        self.add_argument("--batch-size", type=positive, help="in place of the recipe's")
        self.add_argument("--seed", type=seed, default=0, help="seed of the training (default: 0)")
        self.add_tensorboard()

    def add_corrections(self) -> None:
        self.add_argument("--corrections", type=Path, metavar="FILE", help="what review wrote")

    def add_ray(self) -> None:
        self.add_argument("--ray", metavar="ADDRESS", help="use a Ray cluster; local starts one")

    def add_tensorboard(self) -> None:
        self.add_argument(
            "--tensorboard", action="store_true", help="log each epoch to RUN/tensorboard"
        )

    def add_data(self, data_help: str) -> None:
        """The data of a command that only reads it: `--data DIR`, or just `DIR`."""
        either = self.add_mutually_exclusive_group()
        either.add_argument("folder", metavar="DIR", nargs="?", action=_Data, help=data_help)
        either.add_argument("--data", metavar="DIR", help="the same")

    def add_export_options(self) -> None:
        self.add_argument("model", metavar="MODEL", help="a .keras file")
        self.add_argument("--out", type=Path, required=True, help="folder to write")
        self.add_argument(
            "--format",
            choices=("litert", "onnx", "coreml"),
            default="litert",
            help="default: litert",
        )
        self.add_argument(
            "--quantize", choices=("none", "float16", "int8"), help="default: the recipe's choice"
        )
        self.add_argument(
            "--input-range",
            choices=("255", "unit"),
            default="255",
            help="unit takes pixels in 0-1, as the original app feeds them",
        )
        self.add_argument("--data", help="labelled photos to check on (default: the run's test)")

    def add_model_and_photos(self, model_help: str) -> None:
        self.add_argument("model", metavar="MODEL", help=model_help)
        self.add_argument("paths", metavar="PATH", nargs="+", help="photos, or folders of photos")

    def add_explain_options(self) -> None:
        self.add_model_and_photos("a .keras file")
        self.add_argument("--out", type=Path, required=True, help="folder for the pictures")
        self.add_argument("--label", help="the class to explain (default: the model's own answer)")
        self.add_argument("--method", choices=("gradcam", "gradcam++"), default="gradcam")

    def add_list(self, flags: str, item: Callable[[str], Any], help: str) -> None:
        """Add an option whose values are separated by spaces or commas. `flags` are its names."""

        def several(text: str) -> list[Any]:
            return [item(part) for part in text.split(",") if part]

        several.__name__ = item.__name__
        self.add_argument(*flags.split(), type=several, nargs="+", action=_Flatten, help=help)


class _Flatten(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, values: Any, option: Any = None) -> None:
        setattr(namespace, self.dest, tuple(value for group in values for value in group))


class _Data(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, value: Any, option: Any = None) -> None:
        namespace.data = value or namespace.data


def rate(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"must be a number above 0, got {text!r}")
    return float(text)


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number above 0, got {text!r}")
    return int(text)


def seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**31:
        raise argparse.ArgumentTypeError(f"must be a whole number below 2**31, got {text!r}")
    return int(text)


def run(
    parser: Callable[[], Parser],
    main: Callable[[argparse.Namespace], int | None],
    argv: Sequence[str] | None = None,
) -> NoReturn:
    """Run a command, and turn what a user can put right into one line and an exit status."""
    arguments = parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack a class name's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that scratch files are removed
    token = on_command_line.set(True)
    try:
        sys.exit(main(arguments) or 0)
    except InputError as error:
        _fail(f"error: {error}", 1)
    except BrokenPipeError:
        sys.exit(141)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        _fail(f"error: {where}{error.strerror or one_line(error)}", 1)
    except KeyboardInterrupt:
        _fail("\nStopped. The same command goes on from the work that was finished.", 130)
    finally:
        on_command_line.reset(token)


def _fail(message: str, status: int) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(status)


def require_extra(module: str, extra: str) -> Any:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(
            f'{error.name} is not installed; in the checkout, run: pip install ".[{extra}]"'
        ) from error


def list_commands(package: str, commands: Sequence[str]) -> None:
    names = [f"{package}.{command}" for command in commands]
    print("Commands (each has --help):")
    for name in names:
        summary = (importlib.import_module(name).__doc__ or "").splitlines()[0]
        print(f"  python -m {name:<{max(map(len, names))}}  {summary}")
