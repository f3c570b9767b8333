"""Runs the commands of `admin` for a local Client, with the checks for a non-operator.

Each command's module is imported on use, because some of them load large libraries.
"""

from contextlib import closing, suppress
from typing import TYPE_CHECKING, cast

from msgspec import Struct

from ..admin import request_types
from ..admin.confirmation import ReviewedState
from ..admin.coordinator_client import CoordinatorClient
from ..admin.result_types import ApplyResult, FeedResult, LiveExplanation
from ..admin.rule_versions import RulesEdit
from ..common.runtime.backend import Deployment
from ..common.settings.schema import Settings
from ..launcher.on_demand import create_coordinator_client
from ..reporter.projection.snapshot import NoReportsError, OperatorRequiredError, ProjectionSnapshot
from ..reporter.reports.parameters import UrlParameters
from ..reporter.reports.secret_urls import UrlRedactor
from .local_context import LocalContext
from .rule_access import restrict_edit

if TYPE_CHECKING:
    from ..admin.rule_commands import RuleEditOutcome
    from .config_file import ConfigFile


def _decode_confirmation(confirmation: str | None) -> ReviewedState | None:
    return None if confirmation is None else ReviewedState.from_string(confirmation)


class LocalCommands:
    def __init__(self, context: LocalContext, *, is_operator: bool) -> None:
        self._context = context
        self._is_operator = is_operator

    def create_coordinator(self) -> CoordinatorClient:
        return create_coordinator_client(self._context.load_deployment())

    def run_command(self, path: str, request: Struct, confirmation: str | None) -> object:
        reviewed = _decode_confirmation(confirmation)
        match request:
            case request_types.CrawlerCommandRequest():
                from ..admin.crawler_commands import run_crawler_command

                action = cast(request_types.CrawlerAction, path[1:].replace("/", "_"))
                return run_crawler_command(self.create_coordinator(), request, action, reviewed)
            case request_types.RecrawlRequest():
                from ..admin.recrawl import recrawl_urls

                if not request.url:
                    self._require_pattern_access()
                return recrawl_urls(self.create_coordinator(), request, reviewed)
            case request_types.PurgeRequest():
                from ..admin.purge import purge_prefix

                self._require_operator("purge")
                return purge_prefix(self.create_coordinator(), request, reviewed)
            case request_types.HeldRemovalsRequest():
                from ..admin.held_removals import confirm_removals, release_withheld_pages

                if path == "/removals/confirm":
                    return confirm_removals(self.create_coordinator(), request, reviewed)
                self._require_operator("release withheld pages")
                return release_withheld_pages(self.create_coordinator(), request, reviewed)
            case request_types.ApplyRequest():
                return self._apply_request(request, reviewed)
            case request_types.DietApplyRequest():
                return self._apply_diet(reviewed)
            case request_types.RuleEditRequest():
                return self.edit_rules(request, reviewed).result
            case UrlParameters():
                return self._explain_url_live(request)
        raise TypeError(f"{path} has no command that takes a {type(request).__name__}")

    def _apply_request(
        self, request: request_types.ApplyRequest, reviewed: ReviewedState | None
    ) -> ApplyResult:
        from ..admin.rule_commands import apply_local_rules, apply_remote_rules

        coordinator = self.create_coordinator()
        if request.rollback and not self._context.is_console:
            return apply_local_rules(coordinator, request, None, reviewed)
        self._require_pattern_access()
        return apply_remote_rules(
            coordinator, request, reviewed, authorize_edit=self._restrict_edit
        )

    def apply_config(
        self, config: ConfigFile, request: request_types.ApplyRequest, confirmation: str | None
    ) -> ApplyResult:
        from ..admin.rule_commands import apply_local_rules

        self._require_operator("apply a local configuration file")
        deployment = Deployment(self._context.data_directory, config.connections)
        coordinator = create_coordinator_client(deployment)
        reviewed = _decode_confirmation(confirmation)
        return apply_local_rules(coordinator, request, config.settings, reviewed)

    def _apply_diet(self, reviewed: ReviewedState | None) -> ApplyResult:
        from ..admin.diet_commands import apply_diet

        self._require_pattern_access()
        return apply_diet(self.create_coordinator(), reviewed, authorize_edit=self._restrict_edit)

    def edit_rules(
        self, request: request_types.RuleEditRequest, reviewed: ReviewedState | None = None
    ) -> RuleEditOutcome:
        from ..admin.rule_commands import edit_crawler_rules

        self._require_pattern_access()
        coordinator = self.create_coordinator()
        return edit_crawler_rules(
            coordinator, request, reviewed, authorize_edit=self._restrict_edit
        )

    def _explain_url_live(self, parameters: UrlParameters) -> LiveExplanation:
        from ..admin.live_inspection import explain_url_live

        with (
            self._open_snapshot() as snapshot,
            self._context.inspection_lock,
            self.create_coordinator().open_backend_with_services() as backend,
        ):
            result = explain_url_live(snapshot, backend, parameters)
            return UrlRedactor(snapshot, parameters.url).redact_row(result)

    def submit_feed(self, request: request_types.FeedRequest) -> FeedResult:
        from ..admin.feed_submission import submit_feed

        coordinator = self.create_coordinator()
        return submit_feed(coordinator, request, load_initial_settings=self._load_initial_settings)

    def _load_initial_settings(self) -> Settings | None:
        """A console never reads rules from a file."""
        from ..config.loader import load_configuration

        if self._context.is_console:
            return None
        return load_configuration(self._context.config_path).settings

    def _open_snapshot(self) -> closing[ProjectionSnapshot]:
        data_directory = self._context.data_directory
        return closing(ProjectionSnapshot(data_directory, is_operator=self._is_operator))

    def _restrict_edit(self, edit: RulesEdit) -> RulesEdit:
        return edit if self._is_operator else restrict_edit(self._context.data_directory, edit)

    def _require_operator(self, action: str) -> None:
        if not self._is_operator:
            raise OperatorRequiredError(action)

    def _require_pattern_access(self) -> None:
        """For a command that returns the count and a sample of the URLs that a pattern matches."""
        if not self._is_operator:
            with suppress(NoReportsError), self._open_snapshot() as snapshot:
                snapshot.require_pattern_access()
