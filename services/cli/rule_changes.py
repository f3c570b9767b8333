"""Stores rules for `apply`, `crawl` and `serve`, and asks before removing many pages."""

import json
from argparse import Namespace
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from ..api import Client
from ..api.errors import CrawlsightError, StaleConfirmationError, UsageError
from ..api.presentation import list_change_lines
from .terminal import print_notice, print_rows, prompt_for_confirmation

if TYPE_CHECKING:
    from ..api import types

# Takes the keywords yes, dry_run and confirmation.
type RuleChange = Callable[..., types.ApplyResult]

_UNDO_HINT = "To undo this, run `crawlsight apply --rollback`."


def apply_rules(args: Namespace, client: Client) -> None:
    if args.rollback and (args.forget or args.overwrite):
        raise UsageError("--rollback goes with neither --forget nor --overwrite")
    run_change: RuleChange = client.roll_back_rules
    if not args.rollback:
        config = client.load_config()
        run_change = partial(
            client.apply_config, config, forget=args.forget, overwrite=args.overwrite
        )
    result = (
        run_change(dry_run=True) if args.dry_run else _run_with_confirmation(run_change, args.yes)
    )
    print_rows([result], args.json, partial(_format_result, is_rollback=args.rollback))


def store_startup_rules(run_change: RuleChange, yes: bool) -> None:
    """For `crawl` and `serve`, which mention the change only if it needs attention."""
    result = _run_with_confirmation(run_change, yes)
    if result.removed:
        print_notice("\n".join([*_format_removals(result), _UNDO_HINT]))
    if result.kept:
        print_notice("\n".join(_format_kept_edits(result)))


def _run_with_confirmation(run_change: RuleChange, yes: bool) -> types.ApplyResult:
    result = run_change(yes=yes)
    if not result.needs_confirmation:
        return result
    print_notice("\n".join(_format_effects(result)))
    if not prompt_for_confirmation():
        raise CrawlsightError(
            "Nothing was changed, as that is over a tenth of the index. To agree, add --yes."
        )
    try:
        return run_change(yes=True, confirmation=result.confirmation)
    except StaleConfirmationError:
        # The change may have become invalid, such as a rollback with no earlier version.
        with suppress(CrawlsightError):
            lines = _format_effects(run_change(dry_run=True)) or ["  nothing"]
            print_notice("\n".join(["The command would now change:", *lines]))
        raise


def _format_result(result: types.ApplyResult, *, is_rollback: bool) -> str:
    lines = [*_format_effects(result), *_format_kept_edits(result)]
    if not result.applied:
        validity = "" if is_rollback else "The configuration is valid. "
        return "\n".join([*lines, f"{validity}Nothing was changed."])
    lines.append(f"Version {result.version} of the rules is in force.")
    if is_rollback:
        lines.append("The file is as it was: applying it again would make its changes again.")
    elif result.removed:
        lines.append(_UNDO_HINT)
    return "\n".join(lines)


def _format_effects(result: types.ApplyResult) -> list[str]:
    return [*_format_changes(result.changes), *_format_removals(result)]


def _format_changes(changes: list[types.SettingChange]) -> list[str]:
    return [
        f"  {change.setting}: {sign} {json.dumps(value, ensure_ascii=False)}"
        for change in changes
        for sign, value in list_change_lines(change.before, change.after)
    ]


def _format_removals(result: types.ApplyResult) -> list[str]:
    if not result.removed:
        return []
    verb = "leave" if result.applied else "would leave"
    lines = [f"{result.removed:,} of {result.indexed:,} indexed pages {verb} the index:"]
    lines += [f"  {url}" for url in result.removed_sample]
    if result.removed > len(result.removed_sample):
        lines.append("  ...")
    return lines


def _format_kept_edits(result: types.ApplyResult) -> list[str]:
    heading = "These edits from the console stay in force (`apply --overwrite` drops them):"
    return [heading, *_format_changes(result.kept)] if result.kept else []
