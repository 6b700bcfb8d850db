"""The errors that a user can put right."""


class InputError(Exception):
    """Bad input or settings. The message is one line that names the cause."""


class UnreadableImageError(InputError):
    """A file that cannot be decoded as an image."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(name, cause)
        self.name = name
        self.cause = cause

    def __str__(self) -> str:
        return f"{self.name}: {self.cause}"


def one_line(error: BaseException) -> str:
    """The first line of an error's message, or its type where it has none."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
