"""Adds the diet's safe findings to the rules."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from msgspec import to_builtins
from msgspec.structs import replace

from ..common.settings.schema import EMPTY_RULES, Rules
from ..common.store.interface import Store
from ..config.diet_settings import DietFinding, add_findings, write_findings
from ..reporter.projection.snapshot import ProjectionSnapshot
from .apply import apply_edit, bind_to_version, load_stored_rules
from .confirmation import ReviewedState
from .coordinator_client import CoordinatorClient
from .result_types import ApplyResult
from .rule_versions import EditAuthorizer, RulesEdit, assign_next_version


def get_diet_state(snapshot: ProjectionSnapshot, findings: Sequence[DietFinding]) -> ReviewedState:
    safe_rules = sorted(
        repr((finding["crawler"], finding["setting"], finding["value"]))
        for finding in findings
        if finding["safe"]
    )
    return ReviewedState.from_values(safe_rules, version=snapshot.rules.version)


def apply_diet(
    coordinator: CoordinatorClient,
    reviewed: ReviewedState | None = None,
    *,
    authorize_edit: EditAuthorizer,
) -> ApplyResult:
    """Computes the findings again, so that only rules that are still safe are stored."""
    from ..reporter.diet.report import list_findings

    data_directory = coordinator.deployment.data_directory
    with (
        closing(ProjectionSnapshot(data_directory)) as snapshot,
        coordinator.deployment.open_backend() as backend,
    ):
        findings = to_builtins(list_findings(snapshot, backend.store))
        safe_findings = [finding for finding in findings if finding["safe"]]
        current_state = get_diet_state(snapshot, safe_findings)
    edit = authorize_edit(_create_findings_edit(safe_findings, is_in_file=False))
    if reviewed:
        reviewed.require_match(current_state, data_directory)
        edit = bind_to_version(edit, reviewed)
    return apply_edit(coordinator, edit, yes=True)


def apply_findings_with_file(
    coordinator: CoordinatorClient, findings: Sequence[DietFinding], config_path: Path
) -> bool:
    """Adds `findings` to the stored rules and to config_path. Returns whether it wrote the file."""
    stored_rules = load_stored_rules(coordinator.deployment) or EMPTY_RULES
    # A new file with only the findings would replace the stored rules at the next crawl.
    is_in_file = config_path.exists() or stored_rules.settings == EMPTY_RULES.settings
    if is_in_file:
        write_findings(config_path, findings)
    apply_edit(coordinator, _create_findings_edit(findings, is_in_file=is_in_file), yes=True)
    return is_in_file


def _create_findings_edit(findings: Sequence[DietFinding], *, is_in_file: bool) -> RulesEdit:
    """The edit adds only `findings`. Other changes to the file take effect at the next `apply`."""

    def run_edit(_store: Store | None, current: Rules | None) -> Rules:
        current = current or EMPTY_RULES
        edited = replace(current, settings=add_findings(current.settings, findings))
        if is_in_file:
            file_settings = current.from_file or current.settings
            file_findings = [
                finding for finding in findings if finding["crawler"] in file_settings.crawlers
            ]
            edited.from_file = add_findings(file_settings, file_findings)
        return assign_next_version(current, edited)

    return run_edit
