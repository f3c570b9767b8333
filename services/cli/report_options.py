"""Derives a command's options from the parameter type of its report."""

from argparse import SUPPRESS, Action, ArgumentParser, Namespace
from typing import Any

from ..api.report_types import ParameterField, Parameters, list_parameter_fields
from .argument_types import parse_names

# Keeps a parameter's attribute apart from those of the options that every command has.
_DESTINATION_PREFIX = "parameter:"


class _JoinWords(Action):
    def __call__(self, _: ArgumentParser, args: Namespace, words: Any, __: Any = None) -> None:
        setattr(args, self.dest, " ".join(words))


def add_parameter_options(parser: ArgumentParser, parameter_type: type[Parameters]) -> None:
    """The Client converts the values from text, and applies the defaults."""
    for field in list_parameter_fields(parameter_type):
        style = field.option.style
        if style in ("flag", "flag_or_positional"):
            _add_flag(parser, field)
        if style not in ("flag", "hidden"):
            _add_positional(parser, field)


def _add_flag(parser: ArgumentParser, field: ParameterField) -> None:
    option = field.option
    settings: dict[str, Any] = {"metavar": option.metavar or field.name.upper()}
    if field.is_list and option.is_comma_separated:
        settings |= {"action": "extend", "type": parse_names}
    elif field.is_list:
        settings |= {"action": "append"}
    elif field.value_type is bool:
        settings = {"action": "store_true"}
    parser.add_argument(
        option.flag or f"--{field.name.replace('_', '-')}",
        dest=_DESTINATION_PREFIX + field.name,
        default=SUPPRESS,
        required=field.is_required and option.style == "flag",
        help=option.help,
        **settings,
    )


def _add_positional(parser: ArgumentParser, field: ParameterField) -> None:
    option = field.option
    settings: dict[str, Any] = {}
    if option.style == "words":
        settings = {"nargs": "+", "action": _JoinWords}
    elif option.style != "positional":
        settings = {"nargs": "?"}
    parser.add_argument(
        _DESTINATION_PREFIX + field.name,
        default=SUPPRESS,
        metavar=option.metavar or field.name.upper(),
        help=option.help,
        **settings,
    )


def get_parameter_values(args: Namespace) -> dict[str, Any]:
    """Returns the parameters that the command line gave."""
    return {
        name.removeprefix(_DESTINATION_PREFIX): value
        for name, value in vars(args).items()
        if name.startswith(_DESTINATION_PREFIX)
    }
