"""The commands that control crawlers and URLs."""

from argparse import Namespace
from typing import TYPE_CHECKING, Protocol

from ..api import Client
from ..common.errors import CrawlsightError
from .reports import run_report
from .terminal import print_notice, print_rows, prompt_for_confirmation

if TYPE_CHECKING:
    from ..api import types


class _CommandResult(Protocol):
    message: str


def _print_result(args: Namespace, result: _CommandResult) -> None:
    print_rows([result], args.json, lambda row: row.message)


def start_crawlers(args: Namespace, client: Client) -> None:
    _print_result(args, client.start_crawlers(*args.crawlers, kind=args.kind or ""))


def pause_crawlers(args: Namespace, client: Client) -> None:
    _print_result(args, client.pause_crawlers(*args.crawlers, prefix=args.prefix))


def resume_crawlers(args: Namespace, client: Client) -> None:
    _print_result(args, client.resume_crawlers(*args.crawlers, prefix=args.prefix))


def stop_crawlers(args: Namespace, client: Client) -> None:
    _print_result(args, client.stop_crawlers(*args.crawlers))


def run_schedule(args: Namespace, client: Client) -> None:
    if args.switch:
        _print_result(args, client.switch_schedule(*args.crawlers, is_enabled=args.switch == "on"))
    else:
        run_report(args, client)


def recrawl_urls(args: Namespace, client: Client) -> None:
    result = client.recrawl_urls(
        args.url,
        pattern=args.pattern,
        reason=args.reason,
        all=args.all,
        wait=args.wait,
        dry_run=args.dry_run,
    )
    _print_result(args, result)


def run_removals(args: Namespace, client: Client) -> None:
    if args.release is not None:
        _print_result(args, client.release_withheld_pages(*args.release))
    elif args.confirm is not None:
        _print_result(args, client.confirm_removals(*args.confirm))
    else:
        run_report(args, client)


def purge_prefix(args: Namespace, client: Client) -> None:
    result = client.purge_prefix(args.prefix, yes=args.yes)
    if not args.yes:
        print_notice(_format_purge_preview(result))
        if not prompt_for_confirmation():
            if args.json:
                _print_result(args, result)
            raise CrawlsightError("Nothing was deleted. To purge without being asked, add --yes.")
        # An empty confirmation is refused, so a preview without one purges nothing.
        result = client.purge_prefix(args.prefix, yes=True, confirmation=result.confirmation or "")
    _print_result(args, result)


def _format_purge_preview(result: types.PurgeResult) -> str:
    lines = [result.message, *(f"  {url}" for url in result.sample)]
    remaining_count = result.urls - len(result.sample)
    if remaining_count:
        lines.append(f"  and {remaining_count:,} more")
    return "\n".join(lines)
