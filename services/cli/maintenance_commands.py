"""The commands that have no route: `backup`, `restore`, `dead-letters` and `import-gsa`."""

import io
import sys
from argparse import Namespace
from typing import TYPE_CHECKING

from ..api import Client
from .terminal import print_notice, print_rows, print_text

if TYPE_CHECKING:
    from ..api import types


def create_backup(args: Namespace, client: Client) -> None:
    result = client.create_backup(args.file)
    print_rows([result], args.json, lambda row: f"Wrote {row.file} ({row.bytes:,} bytes).")


def restore_backup(args: Namespace, client: Client) -> None:
    print_rows([client.restore_backup(args.file)], args.json, _format_restore_result)


def _format_restore_result(result: types.RestoreResult) -> str:
    lines = [f"Restored {result.file}."]
    if result.replaced:
        lines += [
            "Feeds, access lists, rules and purges from after the backup must be applied again.",
            f"The store that it replaced is {result.replaced}. Delete that, or restore it.",
        ]
    return "\n".join(lines)


def run_dead_letters(args: Namespace, client: Client) -> None:
    if args.replay:
        print_rows([client.replay_dead_letters()], args.json, _format_replay_result)
    elif args.discard:
        result = client.discard_dead_letters()
        print_rows([result], args.json, lambda row: f"Discarded {row.discarded:,}.")
    else:
        row_count = print_rows(client.list_dead_letters(), args.json, _format_dead_letter)
        if not row_count and not args.json:
            print_text("There are no dead letters.")


def _format_dead_letter(row: types.DeadLetterRow) -> str:
    note = "" if row.replayable else " (cannot be replayed)"
    topic_partition = f"{row.topic}/{row.partition}"
    return f"{row.at or '-':20}  {topic_partition:12}  {row.size:>9,} bytes  {row.error}{note}"


def _format_replay_result(result: types.DeadLetterReplayResult) -> str:
    kept_text = f" Kept {result.kept:,} that cannot be replayed." if result.kept else ""
    return f"Replayed {result.replayed:,}.{kept_text}"


def import_gsa_export(args: Namespace, client: Client) -> None:
    result = client.import_gsa_export(args.file)
    # TOML is UTF-8 in any locale.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    print_rows([result], args.json, lambda row: row.toml)
    note_count = len(result.not_carried_over)
    if note_count and not args.json:
        print_notice(f"Not carried over unchanged: {note_count:,}. See the comments at the top.")
