"""The errors that a user can put right."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES)


# The commands set this, so that a message can name an option as its reader would write it.
on_command_line: ContextVar[bool] = ContextVar("on_command_line", default=False)


class InputError(ValueError):
    """Bad input or settings. The message is one line that names the cause."""


class TextEncodingError(InputError):
    """A text file in an unknown encoding. Readers must raise it, and never skip the file."""


class UnreadableImageError(InputError):
    """A file that cannot be decoded as an image."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(name, cause)
        self.name = name
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.name}: {self.cause}"


def option(name: str) -> str:
    """An option as a message should name it: `--fine-tune` in a command, `fine_tune=` in Python."""
    if on_command_line.get():
        return "--" + name.replace("_", "-")
    return f"{name}="


def one_line(error: BaseException) -> str:
    """The first line of an error's message, or its type where it has none."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)


@contextmanager
def download_failures(advice: str) -> Iterator[None]:
    """Turn a failed download into `advice`, unless the fault lies with the disk."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # download libraries' errors share no base class
        cause: BaseException | None = error
        while cause:
            if isinstance(cause, OSError) and cause.errno in _DISK_FAULTS:
                where = f" to {cause.filename}" if cause.filename else ""
                raise InputError(
                    f"a download could not be saved{where}: {cause.strerror}"
                ) from error
            cause = cause.__cause__ or cause.__context__
        raise InputError(f"{advice} ({one_line(error)[:200]})") from error
