"""What makes the commands alike: argument types, one-line errors and the command lists."""

import argparse
import importlib
import io
import math
import signal
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

from data_tools import __version__
from data_tools.support.errors import InputError, on_command_line, one_line

DATA_HELP = "class folders, split folders, a CSV list, boxes, sample, fridgesnap or tfds:NAME"


class Parser(argparse.ArgumentParser):
    """An argument parser whose errors are one line."""

    def __init__(self, command: str, description: str | None) -> None:
        super().__init__(prog=f"python -m {command}", description=description)

    def parse_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Also accept `DIR` after an option, which argparse before Python 3.12 rejects."""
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

    def add_data(self, data_help: str) -> None:
        """The data of a command that only reads it: `--data DIR`, or just `DIR`."""
        either = self.add_mutually_exclusive_group()
        either.add_argument("folder", metavar="DIR", nargs="?", action=_Data, help=data_help)
        either.add_argument("--data", metavar="DIR", help="the same")

    def add_list(self, flag: str, item: Callable[[str], Any], help: str) -> None:
        """Add an option whose values are separated by spaces or commas."""

        def several(text: str) -> list[Any]:
            return [item(part) for part in text.split(",") if part]

        several.__name__ = item.__name__
        self.add_argument(flag, type=several, nargs="+", action=_Flatten, help=help)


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


def share(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"must be a number from 0 to 1, got {text!r}")
    return float(text)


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
    if isinstance(sys.stdout, io.TextIOWrapper):  # the terminal may lack a class name's letters
        sys.stdout.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that scratch files are removed
    _take_over_pillow()
    token = on_command_line.set(True)
    try:
        sys.exit(main(arguments) or 0)
    except InputError as error:
        _fail(f"error: {error}", 1)
    except ModuleNotFoundError as error:
        _fail(f"error: this needs {error.name}, which the full install has: pip install .", 1)
    except BrokenPipeError:
        sys.exit(141)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        _fail(f"error: {where}{error.strerror or one_line(error)}", 1)
    except KeyboardInterrupt:
        _fail("\nStopped. The same command goes on from the work that was finished.", 130)
    finally:
        on_command_line.reset(token)


def _take_over_pillow() -> None:
    """A command owns its process, so our decoder's own limit on pixels may replace Pillow's."""
    from PIL import Image

    Image.MAX_IMAGE_PIXELS = None
    warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")  # damaged metadata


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


def dispatch(program: str, commands: Mapping[str, str], argv: Sequence[str]) -> None:
    """Run the command whose words begin `argv`, or list them all. `commands` names modules."""
    for name, module in commands.items():
        if list(argv[: len(words := name.split())]) == words:
            command = importlib.import_module(module)
            parser = command.parser()
            parser.prog = f"{program} {name}"
            run(lambda: parser, command.main, argv[len(words) :])  # noqa: B023
    if list(argv) == ["--version"]:
        print(__version__)
        return
    group = " ".join(word for word in argv[:2] if word not in ("-h", "--help"))
    if not (names := [name for name in commands if not group or name.startswith(f"{group} ")]):
        _fail(f"error: there is no command {group!r}; {program} --help lists them", 2)
    print("Commands (each has --help):")
    for name in names:
        summary = (importlib.import_module(commands[name]).__doc__ or "").splitlines()[0]
        print(f"  {program} {name:<{max(map(len, names))}}  {summary}")
