"""Builds the argument parser from the command table and the report registry."""

import os
from argparse import SUPPRESS, Action, ArgumentError, ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import suppress

from ..api.client import DEFAULT_DATA_DIRECTORY
from ..api.registry import REPORTS
from ..api.report_types import BaseListReport, DocumentListParameters, Parameters
from ..common.system.data_directory import DataDirectory
from .argument_types import parse_data_directory, parse_existing_file
from .command_options import add_limit_option
from .command_table import COMMANDS, get_command
from .report_options import add_parameter_options

_SHARED_OPTIONS_WITH_VALUE = ("--data", "--config", "--server")


class _PrintVersion(Action):
    """argparse's own action would make every command look up the version, which is slow."""

    def __call__(self, parser: ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print("crawlsight", version("crawlsight"))
        parser.exit()


def _build_shared_parser() -> ArgumentParser:
    """Its options have no defaults, so that they work both before and after the command's name."""
    parser = ArgumentParser(add_help=False, argument_default=SUPPRESS)
    parser.add_argument(
        "--data", type=parse_data_directory, metavar="DIR", help="default ./crawlsight-data"
    )
    parser.add_argument(
        "--config", type=parse_existing_file, metavar="FILE", help="default ./crawlsight.toml"
    )
    parser.add_argument("--server", metavar="URL", help="use this console, not the data directory")
    parser.add_argument("--json", action="store_true", help="print JSON, one object a line")
    parser.add_argument(
        "--version", action=_PrintVersion, nargs=0, help="print the version and exit"
    )
    return parser


def _is_command(name: str) -> bool:
    return name in COMMANDS or (name in REPORTS and REPORTS.load_entry(name).has_command)


def build_parser(
    command_names: Sequence[str] | None = None, exported_report: str | None = None
) -> ArgumentParser:
    """Adding a report's command imports that report. By default, it adds every command."""
    shared_parser = _build_shared_parser()
    parser = ArgumentParser(
        "crawlsight", parents=[shared_parser], description="A web crawler that can say why."
    )
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    if command_names is None:
        all_names = dict.fromkeys(["crawl", "serve", *REPORTS.list_names(), *COMMANDS])
        command_names = list(filter(_is_command, all_names))
    for name in command_names:
        command = get_command(name)
        report = None if command.description else REPORTS.load_entry(name)
        description = report.description if report else command.description
        subparser = subparsers.add_parser(
            name, parents=[shared_parser], help=description, description=description
        )
        command.add_options(subparser)
        if report:
            add_parameter_options(subparser, report.parameter_type)
        if isinstance(report, BaseListReport):
            add_limit_option(subparser, report.default_limit)
        if name == "export":
            add_parameter_options(subparser, _get_export_parameter_type(exported_report))
    return parser


def _get_export_parameter_type(report_name: str | None) -> type[Parameters]:
    """The Client refuses an unknown report_name later."""
    if report_name and report_name in REPORTS:
        return REPORTS.load_entry(report_name).parameter_type
    return DocumentListParameters


def _select_commands(argv: Sequence[str]) -> list[str] | None:
    """Returns the only command that argv needs, or None if help or an error lists all of them."""
    words = iter(argv)
    for word in words:
        if not word.startswith("-"):
            return [word] if _is_command(word) else None
        # argparse accepts any unambiguous prefix of an option.
        if any(option.startswith(word) for option in _SHARED_OPTIONS_WITH_VALUE):
            next(words, None)
        elif word == "-h" or "--help".startswith(word):
            return None
    return []


def _find_exported_report(argv: Sequence[str]) -> str | None:
    parser = ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("--report")
    # The full parser reports a missing value.
    with suppress(ArgumentError):
        report_name: str | None = parser.parse_known_args(argv)[0].report
        return report_name
    return None


def parse_arguments(argv: Sequence[str]) -> Namespace:
    command_names = _select_commands(argv)
    exported_report = _find_exported_report(argv) if command_names == ["export"] else None
    parser = build_parser(command_names, exported_report)
    data_directory = DataDirectory(DEFAULT_DATA_DIRECTORY)
    defaults = Namespace(data=data_directory, config=None, json=False, server=None)
    args = parser.parse_args(argv, defaults)
    if get_command(args.command).allows_server:
        args.server = args.server or os.environ.get("CRAWLSIGHT_SERVER")
    elif args.server:
        parser.error(f"{args.command} does not work through --server")
    return args
