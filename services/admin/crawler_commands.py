"""Starts, pauses, resumes and stops crawlers, and switches their schedules on and off."""

from ..common.errors import CrawlsightError, UsageError
from ..common.model.commands import Command
from ..common.model.crawl_state import CrawlState
from ..common.model.urls import FILE_SCHEME, WEB_SCHEMES, has_scheme, parse_user_url
from ..common.policy.crawl_policy import CrawlPolicy
from ..common.store.shared_rows import load_crawl_state, load_latest_rules
from ..reporter.projection.snapshot import ProjectionSnapshot
from ..reporter.reports.filters import require_known
from .confirmation import ReviewedState
from .coordinator_client import CoordinatorClient
from .request_types import CrawlerAction, CrawlerCommandRequest
from .result_types import CrawlerCommandResult

_NOT_RUNNING_MESSAGE = (
    "Nothing is running now: `crawlsight serve` or `crawlsight crawl` will act on it."
)
_MESSAGE_VERBS = {
    "start": "Started",
    "pause": "Paused",
    "resume": "Resumed",
    "stop": "Stopped",
    "schedule_on": "Switched on the schedule of",
    "schedule_off": "Switched off the schedule of",
}


def get_crawlers_state(snapshot: ProjectionSnapshot) -> ReviewedState:
    states = {}
    for crawler in snapshot.policy.active_crawlers:
        state = snapshot.crawl_state.get_crawler_state(crawler.name)
        states[crawler.name] = (state.run.number, state.is_paused, state.is_stopped)
    return ReviewedState.from_values(states, version=snapshot.crawl_state.version)


def run_crawler_command(
    coordinator: CoordinatorClient,
    request: CrawlerCommandRequest,
    action: CrawlerAction,
    reviewed: ReviewedState | None = None,
) -> CrawlerCommandResult:
    with coordinator.deployment.open_backend() as backend:
        rules = load_latest_rules(backend.store)
        crawl_state = load_crawl_state(backend.store)
    policy = CrawlPolicy(rules, crawl_state.seed_redirects) if rules else None
    if not policy or not policy.active_crawlers:
        raise CrawlsightError("There is no crawler yet: set start_urls, and run `crawlsight apply`")
    command = _build_command(request, action, policy, crawl_state)
    if reviewed:
        command.request_id = reviewed.build_request_id(command, crawl_state)
        with coordinator.open_snapshot() as snapshot:
            reviewed.require_match(get_crawlers_state(snapshot), snapshot.data_directory)
    is_running = coordinator.execute_command(command)

    targets = " and ".join(command.prefixes) or ", ".join(command.crawlers)
    message = f"{_MESSAGE_VERBS[action]} {targets}."
    remaining_prefixes = sorted(set(crawl_state.paused_prefixes) - set(command.prefixes))
    if action == "resume" and remaining_prefixes:
        message += f" Still paused, until resumed with --prefix: {', '.join(remaining_prefixes)}."
    if not is_running and action in ("start", "resume", "schedule_on"):
        message += f" {_NOT_RUNNING_MESSAGE}"
    return CrawlerCommandResult(
        action=action,
        crawlers=command.crawlers,
        prefixes=command.prefixes,
        running=is_running,
        message=message,
    )


def _build_command(
    request: CrawlerCommandRequest,
    action: CrawlerAction,
    policy: CrawlPolicy,
    crawl_state: CrawlState,
) -> Command:
    all_names = [crawler.name for crawler in policy.active_crawlers]
    require_known("crawler", request.crawler, all_names)
    if request.kind and action != "start":
        raise UsageError(f"kind = {request.kind!r}: only `start` takes a kind")
    names = list(dict.fromkeys(request.crawler)) or all_names
    if action in ("schedule_on", "schedule_off"):
        names = _select_scheduled_crawlers(policy, names, is_explicit=bool(request.crawler))
    if not request.prefix:
        return Command(action=action, crawlers=names, kind=request.kind)

    if action not in ("pause", "resume") or request.crawler:
        raise UsageError(
            f"prefix = {request.prefix!r}: only `pause` and `resume` take a prefix, "
            "and not together with a crawler"
        )
    prefixes = list_prefix_variants(policy, request.prefix)
    if action == "resume" and set(prefixes).isdisjoint(crawl_state.paused_prefixes):
        paused_prefixes = ", ".join(crawl_state.paused_prefixes) or "none"
        raise UsageError(f"{request.prefix} is not paused. These prefixes are: {paused_prefixes}")
    return Command(action=action, prefixes=prefixes)


def _select_scheduled_crawlers(
    policy: CrawlPolicy, names: list[str], *, is_explicit: bool
) -> list[str]:
    """With is_explicit, the user gave `names`, and each of them must have a schedule."""
    scheduled_names = [name for name in names if policy.get_crawler(name).schedule.periods]
    if not scheduled_names or (is_explicit and scheduled_names != names):
        name = next(name for name in names if name not in scheduled_names)
        raise UsageError(f'{name} has no schedule: it needs [[schedule]] rows and mode = "full"')
    return scheduled_names


def list_prefix_variants(policy: CrawlPolicy, prefix: str) -> list[str]:
    """Normalizes `prefix`. Without a scheme, it has both an http and an https variant."""
    prefix = prefix.strip()
    variants = [prefix] if has_scheme(prefix) else [scheme + prefix for scheme in WEB_SCHEMES]
    urls = [parse_user_url(variant) or "" for variant in variants]
    has_known_scheme = all(url.startswith((*WEB_SCHEMES, FILE_SCHEME)) for url in urls)
    if prefix.startswith("/") or not has_known_scheme:
        raise UsageError(f"{prefix!r} is not the start of a URL, such as example.com/docs/")
    return [policy.rewrite_url(url) for url in urls]
