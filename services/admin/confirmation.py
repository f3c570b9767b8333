"""Binds a confirmation to the state that its review showed: optimistic concurrency control."""

import re
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Self

import msgspec
from xxhash import xxh128_hexdigest

from ..common.errors import CrawlsightError, UsageError
from ..common.model.crawl_state import CrawlState
from ..common.model.reasons import REASONS
from ..common.system.data_directory import DataDirectory
from ..reporter.projection.snapshot import NoReportsError, ProjectionSnapshot

_ENCODED_FORMAT = re.compile(r"([0-9]{1,19})-([0-9]{1,19})-([0-9a-f]{32})")
# A crawl in progress keeps adding URLs, so requiring an exact url_count could refuse every attempt.
_MAX_GROWTH_FACTOR_WHILE_CRAWLING = 2


class StaleConfirmationError(CrawlsightError):
    """The state differs from the reviewed one, or the confirmation was already used."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"Nothing was changed: {cause}.")
        self.cause = cause


@dataclass(frozen=True)
class ReviewedState:
    """What a review showed. Its encoded form is the API's field `confirmation`."""

    digest: str
    # The version of the rules, or of the crawl state, at the time of the review.
    version: int
    # The number of URLs that the review said the action affects.
    url_count: int

    @classmethod
    def from_values(cls, *values: object, version: int = 0, url_count: int = 0) -> Self:
        return cls(xxh128_hexdigest(msgspec.json.encode(values)), version, url_count)

    @classmethod
    def from_string(cls, encoded: str) -> Self:
        match = _ENCODED_FORMAT.fullmatch(encoded)
        if not match:
            raise UsageError(f"confirmation = {encoded[:100]!r} is not a value from a review")
        return cls(match[3], int(match[1]), int(match[2]))

    def to_string(self) -> str:
        return f"{self.version}-{self.url_count}-{self.digest}"

    def build_request_id(self, action: object, crawl_state: CrawlState) -> str:
        """A concurrent repeat of `action` gets the same id, so the coordinator ignores it."""
        request_id = self.from_values(self.to_string(), action).digest
        if request_id in crawl_state.request_times:
            raise StaleConfirmationError("this confirmation was already carried out")
        return request_id

    def require_rules_version(self, current_version: int) -> None:
        if current_version != self.version:
            raise StaleConfirmationError(
                f"the review was of version {self.version} of the rules, "
                f"and version {current_version} is now in force"
            )

    def require_match(self, current: ReviewedState, data_directory: DataDirectory) -> None:
        if current.digest != self.digest:
            raise StaleConfirmationError("what would be done now differs from what was reviewed")
        if current.url_count <= self.url_count:
            return
        max_url_count = self.url_count * _MAX_GROWTH_FACTOR_WHILE_CRAWLING
        if current.url_count > max_url_count or not _is_crawling(data_directory):
            raise StaleConfirmationError(
                f"the number of affected URLs has grown from {self.url_count:,} "
                f"to {current.url_count:,} since the review"
            )


def _is_crawling(data_directory: DataDirectory) -> bool:
    with suppress(NoReportsError), closing(ProjectionSnapshot(data_directory)) as snapshot:
        statuses = {REASONS[url_class.reason].status for url_class in snapshot.url_classes}
        return snapshot.is_crawl_running and "queued" in statuses
    return False
