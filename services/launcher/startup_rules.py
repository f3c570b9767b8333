"""The rules with which `crawl` or `serve` starts."""

from collections.abc import Sequence
from pathlib import Path

from ..admin import rule_versions
from ..admin.apply import load_stored_rules, store_edit
from ..admin.confirmation import ReviewedState
from ..admin.result_types import ApplyResult
from ..common.errors import UsageError
from ..common.policy.crawl_policy import CrawlPolicy
from ..common.runtime.backend import Deployment
from ..common.system.data_directory import DataDirectory
from ..config import loader
from ..config.settings_validation import validate_start_url
from ..fetcher.http.secrets import check_secrets
from .notices import NoticeHandler

# Removing this few pages never needs confirmation, however small the index is.
_MAX_UNCONFIRMED_REMOVALS = 9


class StartupRules:
    """The constructor validates the file and the URLs. Only store_rules writes anything."""

    def __init__(
        self,
        data_directory: DataDirectory,
        config_path: Path | None,
        argument_urls: Sequence[str],
        on_notice: NoticeHandler,
    ) -> None:
        connections, file_settings = loader.load_configuration(config_path)
        self.deployment = Deployment(data_directory, connections)
        try:
            self.added_urls = [validate_start_url(url) for url in argument_urls]
        except ValueError as error:
            raise UsageError(str(error)) from None
        stored_rules = load_stored_rules(self.deployment)
        if rule_versions.is_rolled_back(stored_rules, file_settings):
            file_settings = None
            path = config_path or loader.DEFAULT_FILE
            on_notice(f"{path} was rolled back, so it is left out until it is edited or applied.")
        self._edit = rule_versions.create_file_edit(file_settings, self.added_urls)
        self.policy = CrawlPolicy(self._edit(None, stored_rules))
        check_secrets(self.policy.settings)

    def store_rules(
        self, *, yes: bool = False, dry_run: bool = False, confirmation: str | None = None
    ) -> ApplyResult:
        return store_edit(
            self.deployment,
            self._edit,
            yes=yes,
            dry_run=dry_run,
            max_unconfirmed_removals=_MAX_UNCONFIRMED_REMOVALS,
            reviewed=None if confirmation is None else ReviewedState.from_string(confirmation),
        )
