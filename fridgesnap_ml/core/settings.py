"""Settings as dataclass fields. Each is a keyword, a flag, a check and a line of the manual."""

import argparse
import numbers
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

from data_tools.support import cli
from data_tools.support.errors import InputError, on_command_line, option

_NUMBERS = (cli.positive, cli.rate, cli.seed, cli.share)


@dataclass(frozen=True)
class Setting:
    """What a user can set.

    Attributes:
        help: Its description, as a sentence.
        parse: Reads its flag's text. `bool` makes a switch, and None a keyword without a flag.
        keyword: Its name for users, where that is not the field's.
        many: Whether it is a list, for which one value may stand.
        convert: Turns a value into the form that is stored, or refuses it.
        flag: Further arguments for argparse, such as `choices`.
    """

    help: str
    parse: Callable[..., Any] | None
    keyword: str
    many: bool
    convert: Callable[[Any], Any] | None
    flag: Mapping[str, Any]

    def checked(self, name: str, value: Any) -> Any:
        if value is None:
            return None
        try:
            if self.parse in _NUMBERS:
                if not isinstance(value, numbers.Real):
                    raise ValueError(f"must be a number, got {value!r}")
                self.parse(str(value))
                value = value.item() if hasattr(value, "item") else value
            elif self.parse is bool and not isinstance(value, bool):
                raise ValueError(f"must be True or False, got {value!r}")
            elif value not in self.flag.get("choices", [value]) and self.parse is str:
                raise ValueError(f"must be one of {', '.join(self.flag['choices'])}, got {value!r}")
        except (ValueError, argparse.ArgumentTypeError) as error:
            raise InputError(f"{option(name)} {error}") from error
        return self.convert(value) if self.convert else value


def setting(
    default: Any,
    help: str,
    parse: Callable[..., Any] | None = None,
    *,
    keyword: str = "",
    many: bool = False,
    convert: Callable[[Any], Any] | None = None,
    **flag: Any,
) -> Any:
    """A dataclass field that users may set. `Setting` describes the arguments."""
    described = Setting(help, parse, keyword, many, convert, flag)
    return field(default=default, metadata={"setting": described})


def as_tuple(values: Any) -> tuple:
    is_list = isinstance(values, Iterable) and not isinstance(values, str)
    return tuple(values) if is_list else (values,)


@dataclass(frozen=True)
class Settings:
    """A dataclass that checks its `setting` fields whenever it is made or replaced."""

    @classmethod
    def described(cls) -> dict[str, tuple[str, Setting]]:
        """By keyword, each setting's field name and description."""
        found = [(x.name, x.metadata["setting"]) for x in fields(cls) if "setting" in x.metadata]
        return {each.keyword or name: (name, each) for name, each in found}

    def __post_init__(self) -> None:
        for keyword, (name, each) in self.described().items():
            value = getattr(self, name)
            if each.many:
                value = tuple(each.checked(keyword, item) for item in as_tuple(value))
            else:
                value = each.checked(keyword, value)
            object.__setattr__(self, name, value)

    def unknown(self, given: Mapping[str, Any]) -> str | None:
        """The first of these keywords that is in use, and that is not a setting here."""
        used = (name for name, value in given.items() if value is not False and _is_set(value))
        return next((name for name in used if name not in self.described()), None)

    def with_settings(self, **given: Any) -> Self:
        """A copy with a user's settings. One that is None keeps its value."""
        described = self.described()
        if name := self.unknown(given):
            usable = (k for k, (_, x) in described.items() if x.parse or not on_command_line.get())
            known = ", ".join(map(option, usable))
            raise InputError(f"{option(name)} does not apply here; the settings are {known}")
        changes = {described[k][0]: v for k, v in given.items() if k in described and _is_set(v)}
        return replace(self, **changes)


def _is_set(value: Any) -> bool:
    return value is not None and not (isinstance(value, tuple | list) and not value)


def by_keyword(owners: Iterable[Settings]) -> dict[str, tuple[Setting, Any]]:
    """All the owners' settings, each with its default, or None where they have no common one."""
    found: dict[str, tuple[Setting, Any]] = {}
    for owner in owners:
        for keyword, (name, each) in owner.described().items():
            first, default = found.setdefault(keyword, (each, getattr(owner, name)))
            if default != getattr(owner, name):
                found[keyword] = first, None
    return found


def add_flags(parser: cli.Parser, *owners: Settings) -> None:
    """Add a flag for each setting. One that is not given is parsed as None."""
    for keyword, (each, default) in by_keyword(owners).items():
        flag, help = "--" + keyword.replace("_", "-"), each.help.replace("`", "")
        if _is_set(default) and default is not False:
            help += f" Default: {' '.join(map(str, as_tuple(default)))}"
        if each.parse is bool:
            parser.add_argument(flag, action=argparse.BooleanOptionalAction, help=help)
        elif each.parse and each.many and not each.flag:
            parser.add_list(flag, each.parse, help)
        elif each.parse:
            parser.add_argument(flag, type=each.parse, help=help, **each.flag)
