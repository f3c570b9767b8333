"""`crawlsight crawl`: one run in the foreground, from the scope to the summary."""

import math
import os
import shlex
import signal
import sys
import time
from argparse import Namespace
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from ..api import Client
from ..api.client import DEFAULT_DATA_DIRECTORY
from ..common.errors import CrawlsightError, UsageError
from ..common.model.commands import Command
from ..common.model.run import RunOptions
from ..config.loader import DEFAULT_FILE
from ..frontier.state.mode import FrontierMode
from ..launcher import run_progress
from ..launcher.pending_ocr import wait_for_ocr
from ..launcher.pending_previews import wait_for_previews
from ..launcher.startup_rules import StartupRules
from ..launcher.supervisor import Supervisor, publish_startup_command, wait_for_sink
from .progress import ProgressLine
from .render_status import format_counts, format_reasons, format_state, list_alerts
from .rule_changes import store_startup_rules
from .terminal import print_notice, print_rows, print_text

if TYPE_CHECKING:
    from ..api import types

# How long the requests in flight may take after Ctrl-C.
_DRAIN_TIMEOUT_SECONDS = 4.0
_MAX_ANNOUNCED_PATTERNS = 10


def run_crawl(args: Namespace, client: Client) -> None:
    client.run_with_reports(lambda: _crawl_and_summarize(args))


def _crawl_and_summarize(args: Namespace) -> None:
    started_at = time.monotonic()
    rules = StartupRules(args.data, args.config, args.urls, print_notice)
    if not rules.policy.start_urls:
        raise UsageError("Nothing to crawl: give a URL, or set start_urls in crawlsight.toml")
    options = RunOptions(
        is_foreground=True,
        host_load=args.host_load,
        max_urls=args.max_urls,
        time_limit=args.time_limit,
    )
    command = Command(action="crawl", kind="full" if args.restart else "", options=options)

    deployment = rules.deployment
    with args.data.hold_lock():
        store_startup_rules(rules.store_rules, args.yes)
        watcher = _RunWatcher(args.json)
        watcher.announce_scope(run_progress.load_initial_scope(deployment))
        request_id = publish_startup_command(deployment, command)
        with closing(Supervisor(deployment, FrontierMode.CRAWL)) as supervisor:
            with closing(watcher):
                watcher.follow_run(supervisor, run_progress.RunPoller(args.data, request_id))
            should_stop = watcher.is_interrupted
            wait_for_ocr(
                deployment, request_id, supervisor.restart_workers, should_stop, print_notice
            )
            wait_for_previews(deployment, supervisor.restart_workers, should_stop, print_notice)
            wait_for_sink(deployment, print_notice, should_stop)
    summary = run_progress.summarize_run(args.data, rules.added_urls)
    elapsed_seconds = time.monotonic() - started_at
    print_rows([summary], args.json, lambda row: _format_summary(row, elapsed_seconds, args))
    if summary.failure:
        raise CrawlsightError(summary.failure)


class _RunWatcher:
    """Shows a run's progress, and forwards Ctrl-C to it."""

    def __init__(self, as_json: bool) -> None:
        self._stream = sys.stderr if as_json else sys.stdout
        self._progress_line = ProgressLine()
        self._scope: set[str] = set()
        self._interrupt_count = 0
        for signal_number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(signal_number, self._count_interrupt)

    def _count_interrupt(self, *_: object) -> None:
        self._interrupt_count += 1

    def is_interrupted(self) -> bool:
        return self._interrupt_count > 0

    def announce_scope(self, scope: list[str]) -> None:
        new_patterns = [pattern for pattern in scope if pattern not in self._scope]
        if new_patterns:
            label = "Scope now includes" if self._scope else "Scope"
            text = f"{label}: {', '.join(new_patterns[:_MAX_ANNOUNCED_PATTERNS])}"
            remaining_count = len(new_patterns) - _MAX_ANNOUNCED_PATTERNS
            if remaining_count > 0:
                text += f", and {remaining_count} more"
            self._progress_line.erase_line()
            print_text(text, self._stream)
            self._stream.flush()
        self._scope = set(scope)

    def follow_run(self, supervisor: Supervisor, poller: run_progress.RunPoller) -> None:
        """Returns when the run ends, at a second Ctrl-C, or when the drain times out."""
        deadline = math.inf
        while self._interrupt_count < 2 and time.monotonic() < deadline:
            supervisor.restart_workers()
            if self._interrupt_count and deadline == math.inf:
                self._progress_line.erase_line()
                print_notice("Stopping. Press Ctrl-C again to stop at once.")
                run_progress.interrupt_run(supervisor.deployment)
                deadline = time.monotonic() + _DRAIN_TIMEOUT_SECONDS
            supervisor.wait_for_status(poller.interval_seconds)
            progress = poller.poll_progress(include_status=self._progress_line.is_due)
            if progress.scope is not None:
                self.announce_scope(progress.scope)
            if progress.has_ended:
                return
            if progress.status:
                self._progress_line.show_status(progress.status)

    def close(self) -> None:
        self._progress_line.erase_line()


def _format_summary(summary: types.CrawlSummary, elapsed_seconds: float, args: Namespace) -> str:
    paragraphs = [
        f"Crawl {format_state(summary)} after {elapsed_seconds:.1f} s: {format_counts(summary)}",
        format_reasons(summary),
    ]
    config_path = args.config or DEFAULT_FILE
    paragraphs += [
        f"{advice.problem} To go further, put this at the top of {config_path}:\n  {advice.follow}"
        for advice in summary.scope_advice
    ]
    # The error message of a failed crawl includes the start problems.
    if not summary.failure:
        paragraphs += summary.start_problems
    alerts = list_alerts(summary)
    alerts += [
        f"The crawler {name} is paused."
        for name, crawler in summary.crawlers.items()
        if crawler.state == "paused"
    ]
    if alerts:
        paragraphs.append("\n".join(alerts))
    if summary.can_resume:
        paragraphs.append("\n".join([*summary.slow_hosts, "Run the same command again to resume."]))
    commands = [_format_command(arguments, args) for arguments in summary.try_next]
    return "\n\n".join([*paragraphs, "\n  ".join(["Try next:", *commands])])


def _format_command(arguments: list[str], args: Namespace) -> str:
    words = [_get_program_name(), *arguments]
    if args.data.path != DEFAULT_DATA_DIRECTORY:
        words += ["--data", str(args.data.path)]
    if args.config:
        words += ["--config", str(args.config)]
    return shlex.join(words)


def _get_program_name() -> str:
    """Returns a name that the user can run: under `make`, the program is not on the PATH."""
    program = Path(sys.argv[0])
    if program.name != "crawlsight" or str(program.parent) in os.get_exec_path():
        return "crawlsight"
    return str(program)
