"""The Client's methods that change a crawl, locally or through a server."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, cast

from ..admin import request_types
from ..common.errors import UsageError
from ..common.settings.schema import DEFAULT_CRAWLER
from ..reporter.reports.parameters import UrlParameters
from .registry import convert_parameters
from .transport import Transport

if TYPE_CHECKING:
    from . import types
    from .config_file import ConfigFile


class CommandMethods:
    """`confirmation` is the field of that name in a dry run, a preview or a report.

    With it, a command raises StaleConfirmationError unless it would do what was reviewed.
    """

    _transport: Transport
    _config_path: Path | None

    def start_crawlers(
        self,
        *crawlers: str,
        kind: Literal["", "full", "updates", "modified"] = "",
        confirmation: str | None = None,
    ) -> types.CrawlerCommandResult:
        """Here and below, naming no crawler means all of them."""
        return self._control_crawlers("/start", crawlers, confirmation, kind=kind)

    def pause_crawlers(
        self, *crawlers: str, prefix: str | None = None, confirmation: str | None = None
    ) -> types.CrawlerCommandResult:
        return self._control_crawlers("/pause", crawlers, confirmation, prefix=prefix)

    def resume_crawlers(
        self, *crawlers: str, prefix: str | None = None, confirmation: str | None = None
    ) -> types.CrawlerCommandResult:
        return self._control_crawlers("/resume", crawlers, confirmation, prefix=prefix)

    def stop_crawlers(
        self, *crawlers: str, confirmation: str | None = None
    ) -> types.CrawlerCommandResult:
        return self._control_crawlers("/stop", crawlers, confirmation)

    def switch_schedule(
        self, *crawlers: str, is_enabled: bool, confirmation: str | None = None
    ) -> types.CrawlerCommandResult:
        path = "/schedule/on" if is_enabled else "/schedule/off"
        return self._control_crawlers(path, crawlers, confirmation)

    def _control_crawlers(
        self,
        path: str,
        crawlers: Sequence[str],
        confirmation: str | None,
        *,
        kind: str = "",
        prefix: str | None = None,
    ) -> types.CrawlerCommandResult:
        # No prefix means every URL, which an empty variable in a script must not select.
        if prefix == "":
            raise UsageError("prefix is empty")
        fields = {"crawler": crawlers, "kind": kind, "prefix": prefix or ""}
        request = convert_parameters(fields, request_types.CrawlerCommandRequest)
        result = self._transport.run_command(path, request, confirmation)
        return cast("types.CrawlerCommandResult", result)

    def recrawl_urls(
        self,
        url: str = "",
        *,
        pattern: str = "",
        reason: str = "",
        all: bool = False,
        wait: bool = False,
        dry_run: bool = False,
        confirmation: str | None = None,
    ) -> types.RecrawlResult:
        request = request_types.RecrawlRequest(
            url=url, pattern=pattern, reason=reason, all=all, wait=wait, dry_run=dry_run
        )
        result = self._transport.run_command("/recrawl", request, confirmation)
        return cast("types.RecrawlResult", result)

    def explain_url_live(self, url: str) -> types.LiveExplanation:
        """Like explain_url, but it also fetches the URL and its likely parents."""
        request = UrlParameters(url=url)
        result = self._transport.run_command("/why/live", request)
        return cast("types.LiveExplanation", result)

    def purge_prefix(
        self, prefix: str, *, yes: bool = False, confirmation: str | None = None
    ) -> types.PurgeResult:
        """Without `yes`, it only previews what would be deleted."""
        request = request_types.PurgeRequest(prefix=prefix, yes=yes)
        result = self._transport.run_command("/purge", request, confirmation)
        return cast("types.PurgeResult", result)

    def confirm_removals(
        self, *hosts: str, confirmation: str | None = None
    ) -> types.ConfirmRemovalsResult:
        request = request_types.HeldRemovalsRequest(host=list(hosts))
        result = self._transport.run_command("/removals/confirm", request, confirmation)
        return cast("types.ConfirmRemovalsResult", result)

    def release_withheld_pages(
        self, *hosts: str, confirmation: str | None = None
    ) -> types.ReleaseWithheldResult:
        request = request_types.HeldRemovalsRequest(host=list(hosts))
        result = self._transport.run_command("/removals/release", request, confirmation)
        return cast("types.ReleaseWithheldResult", result)

    def load_config(self) -> ConfigFile:
        """Reads and validates the Client's configuration file."""
        from .config_file import load_config_file

        return load_config_file(self._config_path)

    def apply_config(
        self,
        config: ConfigFile | None = None,
        *,
        forget: Sequence[str] = (),
        overwrite: bool = False,
        yes: bool = False,
        dry_run: bool = False,
        confirmation: str | None = None,
    ) -> types.ApplyResult:
        """Puts the file's rules in force. `config` defaults to a new result of load_config."""
        config = config or self.load_config()
        if not (config.settings or forget):
            raise UsageError("There is no crawlsight.toml here; name the file with --config FILE")
        request = request_types.ApplyRequest(
            forget=list(forget), overwrite=overwrite, yes=yes, dry_run=dry_run
        )
        return self._transport.apply_config(config, request, confirmation)

    def roll_back_rules(
        self, *, yes: bool = False, dry_run: bool = False, confirmation: str | None = None
    ) -> types.ApplyResult:
        """It reads no rules from the configuration file, so it works even if they are invalid."""
        request = request_types.ApplyRequest(rollback=True, yes=yes, dry_run=dry_run)
        result = self._transport.run_command("/apply", request, confirmation)
        return cast("types.ApplyResult", result)

    def edit_rules(
        self,
        values: Mapping[str, Any],
        *,
        crawler: str = DEFAULT_CRAWLER,
        version: int | None = None,
        test_urls: Sequence[str] = (),
        yes: bool = False,
        dry_run: bool = False,
        confirmation: str | None = None,
    ) -> types.RuleEditResult:
        """`values` replace those of get_rules. Edits made since `version` are merged."""
        request = request_types.RuleEditRequest(
            crawler=crawler,
            version=version,
            values=dict(values),
            test="\n".join(test_urls),
            yes=yes,
            dry_run=dry_run,
        )
        result = self._transport.run_command("/rules", request, confirmation)
        return cast("types.RuleEditResult", result)

    def apply_diet(self, *, confirmation: str | None = None) -> types.ApplyResult:
        """Adds the safe findings to the stored rules. It does not write the configuration file."""
        request = request_types.DietApplyRequest()
        result = self._transport.run_command("/diet/apply", request, confirmation)
        return cast("types.ApplyResult", result)

    def submit_feed(self, xml: bytes | Iterable[bytes], *, wait: bool = True) -> types.FeedResult:
        """Returns when the feed is searchable, or with wait = False when it is durable."""
        chunks = [xml] if isinstance(xml, bytes) else xml
        return self._transport.submit_feed(request_types.FeedRequest(xml_chunks=chunks, wait=wait))

    def count_waiting_feeds(self) -> int:
        return self._transport.count_waiting_feeds()
