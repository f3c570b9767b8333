"""How each command and recrawl request changes the crawl state."""

from msgspec import json

from ...common.model.commands import Command, Recrawl
from ...common.model.crawl_state import CrawlerState, CrawlState, Purge
from ...common.model.events import Discovery
from ...common.model.reasons import REASONS
from ...common.model.urls import parse_user_url
from ...common.policy.patterns import PatternList
from .state_editor import CrawlStateEditor

MAX_PAUSED_PREFIXES = 1000
MAX_BULK_OPERATIONS = 1000
MAX_STORED_PURGES = 100
# The crawl state is published as one event, and Kafka's topics accept 4 MiB.
MAX_CRAWL_STATE_BYTES = 3_000_000


def apply_command(editor: CrawlStateEditor, command: Command) -> None:
    """Raises ValueError, having changed nothing, for an invalid command."""
    crawl_state = editor.crawl_state
    for name in command.crawlers:
        if name not in crawl_state.crawlers:
            raise ValueError(f"no crawler is named {name!r}")
    match command.action:
        case "pause" if command.prefixes:
            _pause_prefixes(crawl_state, command.prefixes)
        case "resume" if command.prefixes:
            paused_prefixes = set(crawl_state.paused_prefixes).difference(command.prefixes)
            crawl_state.paused_prefixes = sorted(paused_prefixes)
            editor.increment_revision()
        case "confirm" | "release" | "relink":
            _check_state_size(crawl_state, [command.hosts, command.reviewed_counts])
            operation = editor.add_bulk_operation(command.action)
            operation.hosts, operation.reviewed_counts = command.hosts, command.reviewed_counts
        case "purge":
            _add_purge(editor, command.prefixes)
        case "move" if crawl_state.seed_redirects.get(command.url) != command.redirect_url:
            _check_state_size(crawl_state, [command.url, command.redirect_url])
            # A new dict, because the frontier compares it with the one that its policy has.
            new_redirect = {command.url: command.redirect_url}
            crawl_state.seed_redirects = crawl_state.seed_redirects | new_redirect
            editor.increment_revision(affects_policy=True)
        case "locate":
            crawlers = editor.policy.start_origins.get(command.url, set())
            if not crawlers.issubset(crawl_state.private_crawlers):
                crawl_state.private_crawlers = sorted(crawlers.union(crawl_state.private_crawlers))
                editor.increment_revision(affects_policy=True)
        case _:
            for name in command.crawlers or crawl_state.crawlers:
                _apply_crawler_command(editor, crawl_state.crawlers[name], command)
    if command.owns_all_fetchers:
        crawl_state.session += 1


def _check_state_size(crawl_state: CrawlState, addition: object) -> None:
    if len(json.encode([crawl_state, addition])) > MAX_CRAWL_STATE_BYTES:
        raise ValueError(
            "the paused prefixes, purges, redirected start URLs and waiting requests "
            f"would exceed {MAX_CRAWL_STATE_BYTES:,} bytes"
        )


def _pause_prefixes(crawl_state: CrawlState, prefixes: list[str]) -> None:
    paused_prefixes = {*crawl_state.paused_prefixes, *prefixes}
    if len(paused_prefixes) > MAX_PAUSED_PREFIXES:
        raise ValueError(
            f"{len(paused_prefixes)} prefixes would be paused; the limit is {MAX_PAUSED_PREFIXES}"
        )
    _check_state_size(crawl_state, prefixes)
    crawl_state.paused_prefixes = sorted(paused_prefixes)


def _add_purge(editor: CrawlStateEditor, prefixes: list[str]) -> None:
    crawl_state = editor.crawl_state
    if not prefixes or not all(prefix.partition("://")[2] for prefix in prefixes):
        raise ValueError("purge needs prefixes that each have a scheme, and a host or a path")
    purges = crawl_state.purges
    if len(purges) >= MAX_STORED_PURGES and purges[0].revision > crawl_state.reconciled_revision:
        raise ValueError(f"{MAX_STORED_PURGES} purges are waiting already")
    _check_state_size(crawl_state, prefixes)
    purge = Purge(
        prefixes=prefixes,
        revision=editor.increment_revision(),
        requested_at=editor.now,
        round=crawl_state.round,
        feed_number=crawl_state.last_received_feed,
    )
    crawl_state.purges = [*purges, purge][-MAX_STORED_PURGES:]


def _apply_crawler_command(editor: CrawlStateEditor, state: CrawlerState, command: Command) -> None:
    run = state.run
    match command.action:
        case "start":
            state.is_paused = False
            if command.kind or run.state != "running":
                editor.stop_run(state, "operator")
                _start_run(editor, state, command)
        case "crawl" if not state.is_paused:
            _start_run(editor, state, command)
        case "pause" | "resume":
            state.is_paused = command.action == "pause"
        case "stop":
            editor.stop_run(state, "operator")
            state.is_paused, state.is_stopped, state.stopped_at = False, True, editor.now
            state.stage, run.is_blocked = "done", False
        case "interrupt" if run.options.is_foreground:
            editor.stop_run(state, "operator")
        case "serve" if run.options.is_foreground:
            # The foreground crawl's process has exited, so the run's options no longer apply.
            editor.end_run(state, "stopped", run.stopped_by)
        case "schedule_on" | "schedule_off":
            is_schedule_off = command.action == "schedule_off"
            if state.is_schedule_off != is_schedule_off:
                state.is_schedule_off, state.schedule_since = is_schedule_off, editor.now


def _start_run(editor: CrawlStateEditor, state: CrawlerState, command: Command) -> None:
    """Without `command.kind`, an unfinished generation continues."""
    if command.kind or state.stage == "done":
        editor.start_generation(state, command.kind or "updates")
    run = editor.start_run(state, "operator", command.options)
    run.request_id = command.request_id


def apply_recrawl(editor: CrawlStateEditor, recrawl: Recrawl) -> list[Discovery]:
    """Returns the listed URLs, for their owners. Raises ValueError as `apply_command` does."""
    links = []
    for text in recrawl.urls:
        url = parse_user_url(text)
        if url is None:
            raise ValueError(f"{text!r} is not a URL")
        links.append(Discovery(url=url, kind="asked", date=editor.now))
    if recrawl.pattern and not PatternList([recrawl.pattern]):
        raise ValueError(f"the pattern {recrawl.pattern!r} can match nothing")
    if recrawl.reason and recrawl.reason not in REASONS:
        raise ValueError(f"{recrawl.reason!r} is not a reason")
    if recrawl.pattern or recrawl.reason or recrawl.everything:
        if len(editor.crawl_state.bulk_operations) >= MAX_BULK_OPERATIONS:
            raise ValueError(f"{MAX_BULK_OPERATIONS} recrawls of patterns are waiting already")
        _check_state_size(editor.crawl_state, recrawl.pattern)
        operation = editor.add_bulk_operation("recrawl")
        operation.pattern, operation.reason = recrawl.pattern, recrawl.reason
    elif not links:
        raise ValueError("give urls, a pattern, a reason, or everything = true")
    return links
