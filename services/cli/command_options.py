"""The options of each command, other than those that follow from a report's parameter type."""

from argparse import ArgumentParser

from . import argument_types
from .argument_types import create_integer_parser, parse_address, parse_path

_PREFIX_HELP = "URLs that start with P"


def _add_flag(parser: ArgumentParser, name: str, help_text: str) -> None:
    parser.add_argument(name, action="store_true", help=help_text)


def _add_yes_option(parser: ArgumentParser) -> None:
    _add_flag(parser, "--yes", "even if over a tenth of the index is removed")


def _add_startup_options(parser: ArgumentParser) -> None:
    parser.add_argument("urls", nargs="*", metavar="URL", help="start URLs to add")
    _add_yes_option(parser)


def add_limit_option(parser: ArgumentParser, default: int | None = None) -> None:
    parser.add_argument("--limit", type=create_integer_parser(0), default=default, metavar="N")


def add_crawl_options(parser: ArgumentParser) -> None:
    _add_startup_options(parser)
    _add_flag(parser, "--restart", "fetch everything again")
    parser.add_argument(
        "--host-load",
        type=argument_types.parse_host_load,
        default=0.0,
        metavar="N",
        help="concurrent requests per host",
    )
    parser.add_argument(
        "--max-urls",
        type=create_integer_parser(1),
        default=0,
        metavar="N",
        help="stop after N fetches",
    )
    parser.add_argument(
        "--time-limit",
        type=argument_types.parse_positive_duration,
        default=0.0,
        metavar="2h",
        help="stop after this long",
    )


def add_console_options(parser: ArgumentParser) -> None:
    default_address = "127.0.0.1:8080"
    parser.add_argument(
        "--listen", type=parse_address, default=default_address, metavar="HOST:PORT"
    )


def add_serve_options(parser: ArgumentParser) -> None:
    _add_startup_options(parser)
    add_console_options(parser)


def add_run_options(parser: ArgumentParser) -> None:
    from ..sinks.registry import SINKS

    services = ["frontier", "fetcher", "indexer", "reporter", *SINKS.list_names()]
    parser.add_argument("service", choices=services)
    parser.add_argument(
        "--threads", type=create_integer_parser(1, 4096), metavar="N", help="concurrent leases"
    )
    parser.add_argument(
        "--metrics", type=parse_address, metavar="HOST:PORT", help="serve /metrics there"
    )
    parser.add_argument(
        "--listen", type=parse_address, metavar="HOST:PORT", help="serve the console there"
    )


def add_apply_options(parser: ArgumentParser) -> None:
    _add_yes_option(parser)
    _add_flag(parser, "--dry-run", "only show what would change")
    _add_flag(parser, "--rollback", "undo the last change")
    _add_flag(parser, "--overwrite", "drop console edits and URLs given to `crawl`")
    parser.add_argument(
        "--forget", action="append", default=[], metavar="URL", help="drop a URL given to `crawl`"
    )


def add_crawler_names(parser: ArgumentParser) -> None:
    parser.add_argument("crawlers", nargs="*", default=[], metavar="CRAWLER")


def add_start_options(parser: ArgumentParser) -> None:
    parser.add_argument("--kind", choices=["full", "updates", "modified"])
    add_crawler_names(parser)


def add_pause_options(parser: ArgumentParser) -> None:
    parser.add_argument("--prefix", metavar="P", help=_PREFIX_HELP)
    add_crawler_names(parser)


def add_schedule_options(parser: ArgumentParser) -> None:
    parser.add_argument("switch", nargs="?", choices=["on", "off"])
    add_crawler_names(parser)


def add_recrawl_options(parser: ArgumentParser) -> None:
    parser.add_argument("url", nargs="?", default="", metavar="URL")
    parser.add_argument("--pattern", default="", metavar="P", help="as in do_not_crawl")
    parser.add_argument("--reason", default="", type=str.lower, metavar="R", help="such as timeout")
    _add_flag(parser, "--all", "every known URL")
    _add_flag(parser, "--wait", "return when the reports show it")
    _add_flag(parser, "--dry-run", "only count them")


def add_removals_options(parser: ArgumentParser) -> None:
    decision = parser.add_mutually_exclusive_group()
    decision.add_argument("--confirm", nargs="*", metavar="HOST", help="of these hosts, or all")
    decision.add_argument(
        "--release",
        nargs="*",
        metavar="HOST",
        help="serve withheld text: only the crawler is blocked",
    )


def add_purge_options(parser: ArgumentParser) -> None:
    parser.add_argument("--prefix", required=True, metavar="P", help=_PREFIX_HELP)
    _add_flag(parser, "--yes", "do not ask first")


def add_why_options(parser: ArgumentParser) -> None:
    _add_flag(parser, "--live", "fetch it and its likely parents now")


def add_diet_options(parser: ArgumentParser) -> None:
    _add_flag(parser, "--apply", "add the safe rules, and apply them")
    add_limit_option(parser)


def add_export_options(parser: ArgumentParser) -> None:
    formats = ["csv", "tsv", "jsonl", "sitemap", "warc", "documents", "markdown"]
    parser.add_argument("--format", required=True, choices=formats)
    parser.add_argument("--out", required=True, type=parse_path, metavar="DIR")
    parser.add_argument(
        "--report", metavar="NAME", help="this report's rows; it then takes that report's options"
    )


def add_file_argument(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=parse_path, metavar="FILE")


def add_dead_letter_options(parser: ArgumentParser) -> None:
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--replay", action="store_true", help="send them back to their topics")
    action.add_argument("--discard", action="store_true", help="delete them")
