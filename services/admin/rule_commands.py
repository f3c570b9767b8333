"""The commands `apply` and `apply --rollback`, and the edit of one crawler's settings."""

from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import asdict

from ..common.errors import UsageError
from ..common.policy.crawl_policy import CrawlPolicy
from ..common.settings.schema import Rules, Settings
from ..config import list_files, loader
from ..reporter.projection.snapshot import ProjectionSnapshot
from . import remote_edits, rule_versions
from .apply import apply_edit
from .confirmation import ReviewedState
from .coordinator_client import CoordinatorClient
from .request_types import ApplyRequest, RuleEditRequest
from .result_types import ApplyResult, RuleEditResult
from .rule_versions import EditAuthorizer, RulesEdit


class RuleEditOutcome(NamedTuple):
    result: RuleEditResult
    # The rules that were stored, or that would be. They include any concurrent edit.
    proposed_rules: Rules


def apply_local_rules(
    coordinator: CoordinatorClient,
    request: ApplyRequest,
    settings: Settings | None,
    reviewed: ReviewedState | None = None,
) -> ApplyResult:
    """For a caller with access to the store. It passes parsed `settings`, not request.file."""
    if not request.dry_run:
        coordinator.deployment.migrate_cluster()
    edit = _create_edit(request, settings)
    return apply_edit(
        coordinator, edit, yes=request.yes, dry_run=request.dry_run, reviewed=reviewed
    )


def apply_remote_rules(
    coordinator: CoordinatorClient,
    request: ApplyRequest,
    reviewed: ReviewedState | None = None,
    *,
    authorize_edit: EditAuthorizer,
) -> ApplyResult:
    """For a request from another machine: it opens no file, and changes no local-only setting."""
    if request.rollback == bool(request.file is not None or request.forget):
        raise UsageError("Give a configuration file's text as `file`, or ask for a rollback")
    if request.rollback:
        edit: RulesEdit = rule_versions.roll_back_rules
    else:
        edit = remote_edits.restrict_remote_edit(
            _create_edit(request, _parse_uploaded_settings(request))
        )
    if not request.dry_run:
        edit = authorize_edit(edit)
    return apply_edit(
        coordinator, edit, yes=request.yes, dry_run=request.dry_run, reviewed=reviewed
    )


def _create_edit(request: ApplyRequest, settings: Settings | None) -> RulesEdit:
    if request.rollback:
        return rule_versions.roll_back_rules
    return rule_versions.create_file_edit(
        settings, forget_urls=request.forget, overwrite=request.overwrite
    )


def _parse_uploaded_settings(request: ApplyRequest) -> Settings | None:
    try:
        list_resolver = list_files.UploadedListResolver(request.lists)
        if not request.file:
            return None
        configuration = loader.parse_configuration(
            request.file, Path(request.folder), list_resolver
        )
    except ValueError as error:
        raise UsageError(str(error)) from None
    return configuration.settings


def edit_crawler_rules(
    coordinator: CoordinatorClient,
    request: RuleEditRequest,
    reviewed: ReviewedState | None = None,
    *,
    authorize_edit: EditAuthorizer,
) -> RuleEditOutcome:
    # The simulation imports NumPy, which `apply` does not need.
    from ..reporter.reports.rule_tests import evaluate_test_urls
    from ..reporter.simulation.whatif import simulate_settings

    # store_edit reviews again after a race, so the last entry belongs to the result.
    reviews: list[tuple[Rules, dict[str, Any]]] = []

    def review_rules(proposed: Rules, result: ApplyResult) -> None:
        with closing(ProjectionSnapshot(coordinator.deployment.data_directory)) as snapshot:
            policy = CrawlPolicy(proposed, snapshot.crawl_state.seed_redirects)
            tests = evaluate_test_urls(snapshot, policy, request.test.splitlines())
            needs_forecast = result.indexed and not result.applied
            forecast = simulate_settings(snapshot, proposed.settings) if needs_forecast else None
        reviews.append((proposed, {"tests": tests, "forecast": forecast}))

    edit = remote_edits.create_crawler_edit(request.crawler, request.values, request.version)
    result = apply_edit(
        coordinator,
        edit if request.dry_run else authorize_edit(edit),
        yes=request.yes,
        dry_run=request.dry_run,
        review=review_rules,
        reviewed=reviewed,
    )
    proposed_rules, review_fields = reviews[-1]
    return RuleEditOutcome(RuleEditResult(**asdict(result), **review_fields), proposed_rules)
