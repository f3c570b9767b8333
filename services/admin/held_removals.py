"""Confirms the removals that a host's circuit breaker holds, or releases its withheld pages."""

from typing import Literal

from ..common.errors import UsageError
from ..common.model.commands import Command
from ..reporter.reports.held_removals import HeldRemovalRow, get_held_removals
from .confirmation import ReviewedState, StaleConfirmationError
from .coordinator_client import CoordinatorClient
from .crawler_commands import list_prefix_variants
from .request_types import HeldRemovalsRequest
from .result_types import ConfirmRemovalsResult, ReleaseWithheldResult

_HOLD_CHANGED_CAUSE = "the held removals are no longer those that were reviewed"


def get_hold_state(hold: HeldRemovalRow) -> ReviewedState:
    return ReviewedState.from_values(hold.host, hold.since, hold.held)


def confirm_removals(
    coordinator: CoordinatorClient,
    request: HeldRemovalsRequest,
    reviewed: ReviewedState | None = None,
) -> ConfirmRemovalsResult:
    holds = _select_holds(coordinator, request, reviewed)
    hosts = [hold.host for hold in holds]
    removal_count = sum(hold.held for hold in holds)
    message = "None is held."
    if hosts:
        _execute_on_holds(coordinator, "confirm", holds, is_reviewed=bool(reviewed))
        message = f"Confirmed {removal_count:,} removals on {', '.join(hosts)}."
    return ConfirmRemovalsResult(hosts=hosts, removed=removal_count, message=message)


def release_withheld_pages(
    coordinator: CoordinatorClient,
    request: HeldRemovalsRequest,
    reviewed: ReviewedState | None = None,
) -> ReleaseWithheldResult:
    """Serves the withheld copies of hosts that block only the crawler."""
    holds = [hold for hold in _select_holds(coordinator, request, reviewed) if hold.withheld]
    hosts = [hold.host for hold in holds]
    page_count = sum(hold.withheld for hold in holds)
    message = "No held page is withheld."
    if hosts:
        _execute_on_holds(coordinator, "release", holds, is_reviewed=bool(reviewed))
        message = f"Released {page_count:,} withheld pages of {', '.join(hosts)}."
    return ReleaseWithheldResult(hosts=hosts, released=page_count, message=message)


def _execute_on_holds(
    coordinator: CoordinatorClient,
    action: Literal["confirm", "release"],
    holds: list[HeldRemovalRow],
    *,
    is_reviewed: bool,
) -> None:
    """With is_reviewed, the frontier skips a hold whose size has changed since `holds` was read."""
    held_counts = {hold.host: hold.held for hold in holds}
    reviewed_counts = held_counts if is_reviewed else {}
    command = Command(action=action, hosts=list(held_counts), reviewed_counts=reviewed_counts)
    coordinator.execute_command(command)
    with coordinator.open_snapshot() as snapshot:
        remaining_holds = get_held_removals(snapshot)
    for hold in remaining_holds:
        is_resized = reviewed_counts.get(hold.host, hold.held) != hold.held
        if is_resized and not (action == "release" and hold.released):
            raise StaleConfirmationError(_HOLD_CHANGED_CAUSE)


def _select_holds(
    coordinator: CoordinatorClient, request: HeldRemovalsRequest, reviewed: ReviewedState | None
) -> list[HeldRemovalRow]:
    """Returns the rows of get_held_removals that request.host names."""
    with coordinator.open_snapshot() as snapshot:
        holds = get_held_removals(snapshot)
        policy = snapshot.policy
    if reviewed:
        holds = [hold for hold in holds if get_hold_state(hold) == reviewed]
        if not holds:
            raise StaleConfirmationError(_HOLD_CHANGED_CAUSE)
    if not request.host:
        return holds
    selected_holds: list[HeldRemovalRow] = []
    for host in request.host:
        origins = {url.removesuffix("/") for url in list_prefix_variants(policy, host)}
        matches = [hold for hold in holds if hold.host.removesuffix("/") in origins]
        if not matches:
            known_hosts = ", ".join(hold.host for hold in holds) or "none"
            raise UsageError(
                f"No removals are held for {host}. These hosts have some: {known_hosts}"
            )
        selected_holds += [hold for hold in matches if hold not in selected_holds]
    return selected_holds
