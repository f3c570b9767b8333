"""Tests what a URL's name suggests, by fetching a sample of the URLs with a similar name.

A name such as `Node.js` suggests a file without text, and `?sid=...` a copy of one page. The other
URLs of a group wait while the sample confirms that. One distinct page releases them all.
"""

import re
from dataclasses import dataclass
from enum import IntFlag
from typing import NamedTuple

from ...common.model import causes
from ...common.model.attempt import Rejection
from ...common.model.document_metadata import DocumentMetadata
from ...common.model.record import UrlRecord
from ...common.model.urls import WEB_SCHEMES, get_directory_prefix, get_origin, get_path
from ...common.policy.content_comparison import has_same_content, is_similar
from ...common.policy.file_types import describe_excluded_extension
from ...common.policy.session_ids import find_session_parameter, remove_parameter
from ..state.context import StepContext
from ..state.record_table import RecordTable
from ..state.stored_documents import StoredDocuments
from ..state.url_lists import UrlLists
from ..state.write_back_cache import WriteBackCache

_NAMED_FILE_SAMPLE_SIZE, _NUMBERED_FILE_SAMPLE_SIZE, _SESSION_SAMPLE_SIZE = 10, 3, 3
_NUMBERED_SEGMENT = re.compile(r"/[^/0-9]*+[0-9][^/]*+")
_DIGIT = re.compile(r"[0-9]")


class Evidence(IntFlag):
    """Evidence that the URLs are distinct pages. One flag raises the sample to `max_repeats`."""

    # The texts differ, but by no more than a rotating banner would.
    SIMILAR_TEXTS = 1
    # One page links to more URLs of the group than a session would explain.
    COMMON_REFERRER = 2
    CONCLUSIVE = SIMILAR_TEXTS | COMMON_REFERRER


class SampleGroup(NamedTuple):
    key: str
    sample_size: int
    # The exclusion of the URLs that wait.
    exclusion: Rejection
    # The URL without the suspected session ID. Empty for files.
    stripped_url: str = ""


def get_sample_group(url: str) -> SampleGroup | None:
    file_kind = describe_excluded_extension(url)
    if file_kind:
        return _get_file_group(url, file_kind) if url.startswith(WEB_SCHEMES) else None
    parameter = find_session_parameter(url)
    if not parameter:
        return None
    stripped_url = remove_parameter(url, parameter)
    name = parameter.partition("=")[0]
    detail = f"'{name}' holds a session ID: a sample of its values gave the same page"
    exclusion = Rejection(reason="infinite_space", detail=detail, cause=causes.SAMPLE_PENDING)
    return SampleGroup(f"session {stripped_url}", _SESSION_SAMPLE_SIZE, exclusion, stripped_url)


def _get_file_group(url: str, file_kind: str) -> SampleGroup:
    """Numbered and capitalized names have their own groups, so `Node.js` is not among scripts."""
    file_name = get_path(url).rpartition("/")[2]
    stem, _, extension = file_name.rpartition(".")
    directory = _NUMBERED_SEGMENT.sub("/#", get_directory_prefix(get_path(url)))
    is_numbered = _DIGIT.search(stem) is not None
    name_pattern = ("A" if stem[:1].isupper() else "") + ("#" if is_numbered else "*")
    key = f"file {get_origin(url)}{directory}{name_pattern}.{extension.lower()}"
    sample_size = _NUMBERED_FILE_SAMPLE_SIZE if is_numbered else _NAMED_FILE_SAMPLE_SIZE
    detail = f"{file_kind}, as a sample of the directory's .{extension} URLs confirmed"
    exclusion = Rejection(reason="file_type", detail=detail, cause=causes.SAMPLE_PENDING)
    return SampleGroup(key, sample_size, exclusion)


@dataclass(slots=True)
class UrlSampler:
    context: StepContext
    records: RecordTable
    url_lists: UrlLists
    # Holds each group's evidence, and the length of its waiting list.
    counts: WriteBackCache[int]
    documents: StoredDocuments

    def check_sample(
        self, record: UrlRecord, group: SampleGroup, previous_exclusion: Rejection | None
    ) -> Rejection | None:
        """Returns None if `record` may be fetched. Otherwise it is on the group's waiting list."""
        is_explicit = not record.referrer or record.is_listed_by_feed or record.is_sitemap
        is_requested = record.revisit_state and record.revisit_state.recrawl_requested_at > 0
        if is_explicit or is_requested or record.attempts or record.pending:
            return None
        if self.context.policy.matches_download_anyway(record.url, record.crawler):
            return None
        if self._get_evidence(group) == Evidence.CONCLUSIVE:
            return None
        sample = self._load_sample(group, without_url=record.url)
        sibling_count = sum(member.referrer == record.referrer for member in sample)
        if group.stripped_url and sibling_count >= _SESSION_SAMPLE_SIZE:
            self._add_evidence(group, Evidence.COMMON_REFERRER)
        if self._has_capacity(group, record, len(sample)):
            sample_urls = [member.url for member in sample]
            self.url_lists.put_row(f"sample {group.key}", [*sample_urls, record.url])
            return None
        is_waiting = previous_exclusion and previous_exclusion.cause == causes.SAMPLE_PENDING
        if not is_waiting:
            list_name = f"waiting {group.key}"
            length = self.counts.get_row(list_name) or 0
            self.counts.put_row(list_name, self.url_lists.append_url(list_name, length, record.url))
        return group.exclusion

    def review_result(self, record: UrlRecord, group: SampleGroup) -> bool:
        """Takes a fetch as evidence. True if it shows that the parameter is a session ID."""
        metadata = _get_page_metadata(record)
        if not metadata or self._get_evidence(group) == Evidence.CONCLUSIVE:
            return False
        if not group.stripped_url:
            self._add_evidence(group, Evidence.CONCLUSIVE)
            return False
        sample = self._load_sample(group, without_url=record.url)
        other_metadata = next(filter(None, map(_get_page_metadata, sample)), None)
        if not other_metadata:
            return False
        if other_metadata.fingerprint == metadata.fingerprint:
            return True
        pages = self.documents.load_compared_pages([metadata, other_metadata])
        page, other = pages.get(metadata.document_key), pages.get(other_metadata.document_key)
        if not page or not other:
            return False
        if has_same_content(page, other) and has_same_content(other, page):
            return True
        evidence = Evidence.SIMILAR_TEXTS if is_similar(page, other) else Evidence.CONCLUSIVE
        self._add_evidence(group, evidence)
        return False

    def pop_waiting_record(self, group: SampleGroup, sampled: UrlRecord) -> UrlRecord | None:
        """Returns the next one, if the group has capacity for it. The caller admits it."""
        list_name = f"waiting {group.key}"
        length = self.counts.get_row(list_name) or 0
        if not length or not self._has_capacity(group, sampled, len(self._load_sample(group))):
            return None
        while length:
            url = self.url_lists.pop_url(list_name, length)
            length -= 1
            self.counts.put_row(list_name, length or None)
            record = self.records.get_row(url) if url else None
            if record and record.exclusion and record.exclusion.reason == group.exclusion.reason:
                return record
        return None

    def _has_capacity(self, group: SampleGroup, record: UrlRecord, sample_size: int) -> bool:
        evidence = self._get_evidence(group)
        max_repeats = self.context.policy.get_crawler(record.crawler).settings.max_repeats
        max_size = max(max_repeats, group.sample_size) if evidence else group.sample_size
        return evidence == Evidence.CONCLUSIVE or sample_size < max_size

    def _load_sample(self, group: SampleGroup, without_url: str = "") -> list[UrlRecord]:
        """Omits the members that failed, so that others replace them."""
        sample_urls = self.url_lists.get_row(f"sample {group.key}") or []
        members = self.records.list_rows([url for url in sample_urls if url != without_url])
        return [member for member in members if _may_confirm_group(member, group)]

    def _get_evidence(self, group: SampleGroup) -> Evidence:
        return Evidence(self.counts.get_row(f"evidence {group.key}") or 0)

    def _add_evidence(self, group: SampleGroup, evidence: Evidence) -> None:
        self.counts.put_row(f"evidence {group.key}", int(self._get_evidence(group) | evidence))


def _may_confirm_group(record: UrlRecord, group: SampleGroup) -> bool:
    """Whether the record's outcome confirms the group's exclusion, or is yet to come."""
    outcome = record.outcome
    if record.is_inactive:
        return False
    if not outcome:
        return True
    if group.stripped_url:
        return _get_page_metadata(record) is not None
    if outcome.reason == "redirect":
        target_group = get_sample_group(outcome.redirect_to)
        return target_group is not None and target_group.key != group.key
    return outcome.reason == "file_type" and outcome.http_status < 300


def _get_page_metadata(record: UrlRecord) -> DocumentMetadata | None:
    metadata = record.metadata
    is_page = metadata and metadata.noindex_reason not in ("soft_404", "redirect")
    return metadata if is_page else None
