"""Applies the result of a URL that belongs to a sample group; see `sampling`."""

from dataclasses import dataclass

from msgspec.structs import replace

from ...common.model.attempt import Attempt
from ...common.model.record import UrlRecord
from ...common.policy.file_types import describe_excluded_extension
from .admission import Admission
from .links import LinkDiscovery
from .sampling import UrlSampler, get_sample_group
from .stored_links import create_link

# Each released URL releases as many again with its own result, which bounds the size of a step.
_MAX_RELEASES_PER_RESULT = 100


def classify_not_found(record: UrlRecord, attempt: Attempt) -> Attempt:
    """A missing image or script is not a broken page, unless the URL has served a page before."""
    file_kind = describe_excluded_extension(record.url)
    if not file_kind or not record.referrer or record.source != "web":
        return attempt
    if any(earlier.change or earlier.reason == "not_found" for earlier in record.attempts):
        return attempt
    detail = f"{file_kind}, and the server has no page there ({attempt.detail})"
    return replace(attempt, reason="file_type", detail=detail)


@dataclass(slots=True)
class SampleResults:
    sampler: UrlSampler
    admission: Admission
    links: LinkDiscovery

    def apply_result(self, record: UrlRecord) -> None:
        """Call it once the outcome is stored."""
        group = get_sample_group(record.url) if record.source == "web" else None
        if not group:
            return
        is_session_id = self.sampler.review_result(record, group)
        if is_session_id and not record.is_stranded:
            link = create_link(record, group.stripped_url, "link")
            link.depth, link.secures_target = record.depth, record.secured
            self.links.discover_link(link)
        release_count = 0
        while release_count < _MAX_RELEASES_PER_RESULT:
            waiting_record = self.sampler.pop_waiting_record(group, record)
            if not waiting_record:
                break
            self.admission.admit_record(waiting_record)
            release_count += waiting_record.pending is not None
