"""The command of any registered report, and the commands `why`, `document` and `config`."""

from argparse import Namespace
from collections.abc import Callable
from contextlib import closing
from itertools import chain, islice
from typing import Any, NamedTuple

from ..api import Client
from ..api.registry import load_report
from ..api.report_types import BaseListReport
from . import render, render_feeds, render_runs, render_status, render_why
from .report_options import get_parameter_values
from .terminal import print_markdown, print_notice, print_rows, print_text


class _TextFormat(NamedTuple):
    format_row: Callable[[Any], str]
    empty_message: str = "Nothing matches."
    heading: str = ""


_TEXT_FORMATS = {
    "status": _TextFormat(render_status.format_status),
    "why": _TextFormat(render_why.format_explanation),
    "urls": _TextFormat(render.format_url_row),
    "tree": _TextFormat(render.format_tree_row, heading=render.TREE_HEADING),
    "search": _TextFormat(
        render.format_search_hit, "No page matches. If you expected one, try `crawlsight why`."
    ),
    "broken": _TextFormat(render.format_broken_link),
    "redirects": _TextFormat(render.format_redirect_chain),
    "duplicates": _TextFormat(render.format_duplicate_group),
    "stranded": _TextFormat(
        render.format_stranded_page, "No page is stranded: a start URL or a sitemap leads to each."
    ),
    "types": _TextFormat(render.format_content_types),
    "hosts": _TextFormat(render.format_host),
    "feeds": _TextFormat(render_feeds.format_datasource, "No feed has come yet."),
    "runs": _TextFormat(render_runs.format_run, "Nothing has run yet.", render_runs.RUNS_HEADING),
    "schedule": _TextFormat(render_runs.format_schedule, "There is no crawler yet."),
    "removals": _TextFormat(render_status.format_held_removal, "No removals are held."),
}


def run_report(args: Namespace, client: Client) -> None:
    report = load_report(args.command)
    default_format = _TextFormat(report.format_row or render.format_fields)
    text_format = _TEXT_FORMATS.get(args.command, default_format)
    parameters = get_parameter_values(args)
    if not isinstance(report, BaseListReport):
        result = client.get_report(args.command, **parameters)
        print_rows([] if result is None else [result], args.json, text_format.format_row)
        return
    with closing(client.list_rows(args.command, **parameters)) as rows:
        # It reads one row even with --limit 0, to report an invalid option or a missing crawl.
        first_rows = list(islice(rows, 1))
        if not args.json and not first_rows:
            print_notice(text_format.empty_message)
        elif not args.json and text_format.heading and args.limit != 0:
            print_text(text_format.heading)
        print_rows(islice(chain(first_rows, rows), args.limit), args.json, text_format.format_row)


def explain_url(args: Namespace, client: Client) -> None:
    if args.live:
        result = client.explain_url_live(**get_parameter_values(args))
        print_rows([result], args.json, lambda row: render_why.format_explanation(row, row.live))
    else:
        run_report(args, client)


def print_document(args: Namespace, client: Client) -> None:
    document = client.get_document(**get_parameter_values(args))
    if args.json:
        print_rows([document], True, str)
    else:
        print_markdown(document.markdown)


def print_config(args: Namespace, client: Client) -> None:
    import tomlkit

    print_rows([client.get_config()], args.json, lambda table: tomlkit.dumps(table).rstrip())
