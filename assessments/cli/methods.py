"""The options that select a scoring method and its settings."""

from argparse import ArgumentParser, Namespace
from dataclasses import fields
from typing import Any

from scoring.errors import InputError
from scoring.experiments.factors import parse_levels
from scoring.settings import METHODS, Settings

_SETTING_NAMES = [field.name for field in fields(Settings) if field.name != "method"]


def add_method_arguments(parser: ArgumentParser, default: str) -> None:
    add = parser.add_argument_group("the method").add_argument
    add(
        "--method",
        default=default,
        metavar="NAME",
        help=f"One of {', '.join(METHODS)}. The default is {default}.",
    )
    add(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help=f"One of {', '.join(_SETTING_NAMES)}, such as k=100. Repeats.",
    )


def read_settings(options: Namespace) -> Settings:
    overrides: dict[str, Any] = {}
    for argument in options.set:
        name, levels = split_setting(argument)
        if name not in _SETTING_NAMES or len(values := parse_levels(name, levels)) != 1:
            raise InputError(
                f'--set "{argument}": write NAME=VALUE, with one of {", ".join(_SETTING_NAMES)}.'
            )
        overrides[name] = values[0]
    return Settings(method=options.method.lower(), **overrides)


def split_setting(argument: str) -> tuple[str, str]:
    name, _, value = argument.partition("=")
    return name.strip().replace("-", "_"), value
