"""Stores a new version of the rules, unless it removes too many pages without a confirmation."""

from collections.abc import Callable
from contextlib import suppress

from ..common.errors import NotInitializedError
from ..common.model.commands import Command
from ..common.runtime.backend import Deployment
from ..common.settings.schema import Rules
from ..common.store.interface import Store
from ..common.store.shared_rows import load_latest_rules
from . import rule_versions
from .confirmation import ReviewedState
from .coordinator_client import CoordinatorClient, publish_command
from .removal_estimate import RemovalEstimate, estimate_removals
from .result_types import ApplyResult
from .rule_versions import RulesEdit

# A change that removes a larger fraction of the index needs a confirmation.
MAX_REMOVED_FRACTION = 0.1

# Receives the proposed rules and the result before anything is stored. It may raise.
ReviewHook = Callable[[Rules, ApplyResult], None]


def load_stored_rules(deployment: Deployment) -> Rules | None:
    """Returns None if the store does not exist, and does not create it."""
    with suppress(NotInitializedError), deployment.open_backend() as backend:
        return load_latest_rules(backend.store)
    return None


def bind_to_version(edit: RulesEdit, reviewed: ReviewedState) -> RulesEdit:
    """The check is atomic with the save, since store_edit runs the edit again after a race."""

    def run_edit(store: Store | None, current: Rules | None) -> Rules:
        reviewed.require_rules_version(current.version if current else 0)
        return edit(store, current)

    return run_edit


def store_edit(
    deployment: Deployment,
    edit: RulesEdit,
    *,
    yes: bool,
    dry_run: bool = False,
    max_unconfirmed_removals: int = 0,
    review: ReviewHook | None = None,
    reviewed: ReviewedState | None = None,
) -> ApplyResult:
    """Stores the edited rules without notifying the coordinator.

    If another process stores a version first, `edit` runs again on that version.
    With `reviewed`, raises StaleConfirmationError unless the change is the reviewed one.
    """
    if reviewed:
        edit = bind_to_version(edit, reviewed)
    while True:
        before, after, estimate = _evaluate_edit(deployment, edit)
        max_removals = max(estimate.indexed_count * MAX_REMOVED_FRACTION, max_unconfirmed_removals)
        needs_confirmation = estimate.removed_count > max_removals and not yes
        state = ReviewedState.from_values(
            before, after, version=before.version if before else 0, url_count=estimate.removed_count
        )
        if reviewed:
            reviewed.require_match(state, deployment.data_directory)
        result = ApplyResult(
            version=after.version,
            applied=not (dry_run or needs_confirmation),
            needs_confirmation=needs_confirmation,
            confirmation=state.to_string(),
            changes=rule_versions.diff_rules(before, after),
            kept=rule_versions.list_console_edits(after),
            indexed=estimate.indexed_count,
            removed=estimate.removed_count,
            removed_sample=estimate.sample_urls,
        )
        if review:
            review(after, result)
        if not result.applied:
            return result
        with deployment.open_backend(create=True) as backend:
            if rule_versions.save_rules(backend.store, before, after):
                return result


def apply_edit(
    coordinator: CoordinatorClient,
    edit: RulesEdit,
    *,
    yes: bool,
    dry_run: bool = False,
    review: ReviewHook | None = None,
    reviewed: ReviewedState | None = None,
) -> ApplyResult:
    """Calls store_edit, and then has the frontier re-evaluate its URLs under the new rules."""
    deployment = coordinator.deployment
    result = store_edit(
        deployment, edit, yes=yes, dry_run=dry_run, review=review, reviewed=reviewed
    )
    if not result.applied:
        return result
    if result.version > 1 or deployment.data_directory.reports_directory.exists():
        result.running = coordinator.execute_command(
            Command(action="apply"), awaits_extraction=True
        )
    else:
        # The store has no URLs to re-evaluate yet, so there is nothing to wait for.
        with deployment.open_backend() as backend:
            publish_command(backend, Command(action="apply"))
    return result


def _evaluate_edit(
    deployment: Deployment, edit: RulesEdit
) -> tuple[Rules | None, Rules, RemovalEstimate]:
    """Returns the current rules, the edited rules, and what the edit would remove."""
    with suppress(NotInitializedError), deployment.open_backend() as backend:
        before = load_latest_rules(backend.store)
        after = edit(backend.store, before)
        estimate = estimate_removals(deployment.data_directory, backend.store, before, after)
        return before, after, estimate
    return None, edit(None, None), RemovalEstimate()
