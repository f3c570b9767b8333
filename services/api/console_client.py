"""The console's Client: local, limited by each request's role, and with what only pages need."""

from collections.abc import Iterable, Mapping
from typing import Any, Self

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ..admin import feed_submission, rule_versions
from ..admin.confirmation import ReviewedState
from ..admin.held_removals import get_hold_state
from ..admin.request_types import FeedRequest, RuleEditRequest
from ..admin.result_types import FeedResult, RuleEditResult, SettingChange
from ..common.runtime.backend import Deployment
from ..common.settings.schema import DEFAULT_COLLECTION, EMPTY_RULES
from ..common.store.shared_rows import load_latest_rules, load_rules
from ..reporter.exports.files import MEDIA_TYPES, build_file_stem
from ..reporter.exports.row_encoding import encode_json_lines
from ..reporter.reports.held_removals import HeldRemovalRow
from ..reporter.search.full_text import SEARCH_AS_IDENTITY
from . import rule_form
from .client import Client
from .local_context import LocalContext
from .local_transport import LocalTransport
from .rule_form import RuleForm

__all__ = [
    "MEDIA_TYPES",
    "SEARCH_AS_IDENTITY",
    "ConsoleClient",
    "StaleRollback",
    "build_sitemap_archive_name",
    "encode_hold_confirmation",
    "encode_json_lines",
]


class StaleRollback(Struct):
    # Whether the reviewed change has already been rolled back.
    is_undone: bool
    version: int
    # The changes since the review.
    changes: list[SettingChange]


def encode_hold_confirmation(hold: Mapping[str, Any]) -> str:
    """`hold` is the JSON form of a HeldRemovalRow."""
    return get_hold_state(msgspec.convert(hold, HeldRemovalRow)).to_string()


def build_sitemap_archive_name(collection: str) -> str:
    return f"{build_file_stem(collection or DEFAULT_COLLECTION, 'sitemaps')}.zip"


class ConsoleClient(Client):
    _transport: LocalTransport

    def __init__(self, context: LocalContext, *, is_operator: bool = False) -> None:
        self._config_path = None
        self._context = context
        self._transport = LocalTransport(context, is_operator=is_operator)

    @classmethod
    def from_deployment(cls, deployment: Deployment) -> Self:
        """The result lacks an operator's rights."""
        return cls(LocalContext(deployment.data_directory, console_deployment=deployment))

    def create_request_client(self, *, is_operator: bool) -> Self:
        """The result shares this client's connection."""
        return type(self)(self._context, is_operator=is_operator)

    def run_command(self, path: str, request: Struct, confirmation: str | None = None) -> Any:
        """Runs a route's command with a request that was parsed from a form."""
        return self._transport.run_command(path, request, confirmation)

    def list_feed_addresses(self) -> list[str]:
        rules = self._transport.load_stored_rules()
        return rules.settings.feed_addresses if rules else []

    def submit_feed_upload(
        self, xml_chunks: Iterable[bytes], form_fields: Mapping[str, str], *, wait: bool
    ) -> FeedResult:
        request = FeedRequest(xml_chunks=xml_chunks, form_fields=form_fields, wait=wait)
        # An upload can fail in many ways that are no sign of damaged reports.
        return self._transport.commands.submit_feed(request)

    def process_stored_feeds(self) -> None:
        """Applies the stored feeds, unless running services will do so."""
        if not self._context.data_directory.is_locked():
            feed_submission.process_stored_feeds(self._transport.commands.create_coordinator())

    def review_rule_edit(self, request: RuleEditRequest) -> tuple[RuleEditResult, RuleForm]:
        """Stores nothing. The form includes any concurrent edit, as a save would."""
        dry_run_request = replace(request, yes=False, dry_run=True)
        result, proposed_rules = self._transport.commands.edit_rules(dry_run_request)
        form = self._build_current_form(request.crawler)
        form.values = rule_form.get_form_values(proposed_rules, request.crawler)
        form.version = ReviewedState.from_string(result.confirmation).version
        return result, form

    def build_submitted_form(self, request: RuleEditRequest) -> RuleForm:
        """Returns the form with the values of a rejected request."""
        form = self._build_current_form(request.crawler)
        form.values |= request.values
        form.version = request.version or form.version
        return form

    def _build_current_form(self, crawler_name: str) -> RuleForm:
        with self._transport.open_snapshot() as snapshot:
            return rule_form.build_form(snapshot.rules, crawler_name)

    def rebase_submitted_form(self, request: RuleEditRequest, base_version: int) -> RuleForm:
        """For a request that conflicts. Submitting the result overrides the other edit."""
        with self._context.borrow_store() as store:
            base_rules = load_rules(store, base_version)
            form = rule_form.build_form(load_latest_rules(store) or base_rules, request.crawler)
        base_values = rule_form.get_form_values(base_rules, request.crawler)
        form.values |= rule_form.rebase_values(request.values, base_values, form.values)
        return form

    def describe_stale_rollback(self, confirmation: str) -> StaleRollback:
        reviewed_version = ReviewedState.from_string(confirmation).version
        with self._context.borrow_store() as store:
            current = load_latest_rules(store) or EMPTY_RULES
            # After a restore, the store may lack the reviewed version.
            is_older = 0 < reviewed_version < current.version
            base = load_rules(store, reviewed_version) if is_older else current
            is_undone = False
            if is_older and base.previous > 0:
                rolled_back = rule_versions.roll_back_rules(store, base)
                is_undone = not rule_versions.diff_rules(rolled_back, current)
        return StaleRollback(is_undone, current.version, rule_versions.diff_rules(base, current))
