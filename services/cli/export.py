"""`crawlsight export`."""

import json
from argparse import Namespace
from pathlib import Path

from ..api import Client
from ..api.document_files import list_markdown_files
from ..api.result_types import MarkdownExport
from ..common.errors import UsageError
from .render import format_count
from .report_options import get_parameter_values
from .terminal import print_notice, print_rows, print_text


def export_files(args: Namespace, client: Client) -> None:
    parameters = get_parameter_values(args)
    if args.report is not None:
        files = client.export_report(args.report, args.format, args.out, **parameters)
    elif args.format == "documents":
        result = client.export_documents(args.out, **parameters)
        count_text = format_count(result.count, "document")
        print_rows([result], args.json, lambda _: f"{result.files[0]}  ({count_text})")
        return
    elif args.format == "markdown":
        _print_markdown_export(client.export_markdown(args.out, **parameters), args.json)
        return
    elif "include_secured" in parameters:
        raise UsageError("--include-secured is only for the formats documents and markdown")
    else:
        files = client.export_urls(args.format, args.out, **parameters)
    print_rows(files, args.json, lambda exported_file: exported_file.file)
    if not files and not args.json:
        print_notice("Nothing matches, so no file was written.")


def _print_markdown_export(result: MarkdownExport, as_json: bool) -> None:
    if not as_json:
        print_text(f"{result.directory}  ({format_count(result.count, 'document')})")
        if result.removed:
            print_notice(f"Deleted {format_count(result.removed, 'file')} of an earlier export.")
        return
    # `files` has an item for each document, so it is streamed.
    print(f'{{"count": {result.count}, "removed": {result.removed}, "files": [', end="")
    for index, path in enumerate(list_markdown_files(Path(result.directory))):
        print(", " if index else "", json.dumps(str(path)), sep="", end="")
    print("]}")
