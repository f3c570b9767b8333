"""The frontier's log messages. They name no URL, since a URL may contain a secret."""

import logging
from collections.abc import Iterable

from ..common.model.commands import Command, Recrawl
from ..common.model.crawl_state import CrawlState
from ..common.model.host import Host
from ..common.model.run import Run

log = logging.getLogger(__name__)

# By the state of a removal circuit breaker.
_BREAKER_MESSAGES = {
    "checking": (logging.INFO, "Removals from %s are held while the rest of it is checked"),
    "raised": (logging.WARNING, "Removals from %s are held until an operator confirms them"),
    "": (logging.INFO, "Removals from %s are no longer held"),
}


def log_command(event: Command | Recrawl) -> None:
    action = "recrawl" if isinstance(event, Recrawl) else event.action
    fields: dict[str, object] = {"event": "command", "action": action}
    if isinstance(event, Command):
        fields["crawlers"] = [name[:100] for name in event.crawlers[:20]]
    fields["request"] = event.request_id[:100]
    log.info("Received the command %s", action, extra=fields)


def list_active_runs(crawl_state: CrawlState) -> set[tuple[str, int]]:
    """Returns the crawler and the number of each."""
    states = crawl_state.crawlers.items()
    return {(name, state.run.number) for name, state in states if state.run.is_active}


def log_run_changes(
    previously_active: set[tuple[str, int]], crawl_state: CrawlState, ended_runs: list[Run]
) -> None:
    for run in ended_runs:
        fields = _create_run_fields("run_ended", run) | {
            "state": run.state,
            "stopped_by": run.stopped_by or None,
            "fetches": run.stats.fetches,
            "errors": run.stats.errors,
            "seconds": round(run.ended_at - run.started_at, 1),
        }
        message = "Run %d of %s is %s after %d fetches"
        log.info(message, run.number, run.crawler, run.state, run.stats.fetches, extra=fields)
    for name, number in sorted(list_active_runs(crawl_state) - previously_active):
        run = crawl_state.crawlers[name].run
        fields = _create_run_fields("run_started", run) | {"started_by": run.started_by}
        log.info("Run %d of %s has started", number, name, extra=fields)


def _create_run_fields(event: str, run: Run) -> dict[str, object]:
    kind = "continuous" if run.is_continuous else run.kind
    return {"event": event, "crawler": run.crawler, "run": run.number, "kind": kind}


class BreakerLogger:
    """Logs each change of a removal circuit breaker's state. A new owner repeats tripped ones."""

    def __init__(self) -> None:
        self._states_by_origin: dict[str, str] = {}

    def log_changes(self, changed_hosts: Iterable[Host]) -> None:
        for host in changed_hosts:
            breaker = host.removal_breaker
            if breaker.state == self._states_by_origin.get(host.origin, ""):
                continue
            self._states_by_origin[host.origin] = breaker.state
            # A foreground crawl logs only warnings, and reports this in its summary instead.
            if log.isEnabledFor(logging.INFO):
                fields = {
                    "event": "hold",
                    "host": host.origin,
                    "state": breaker.state or "ended",
                    "held": breaker.removed_count,
                }
                level, message = _BREAKER_MESSAGES[breaker.state]
                log.log(level, message, host.origin, extra=fields)
