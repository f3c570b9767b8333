"""Exports the URL records that pass a filter, as streamed files."""

from collections.abc import Iterator

from msgspec import Struct

from ..projection.snapshot import ProjectionSnapshot
from ..reports.definition import Report, StoreOpener
from ..reports.filters import UrlFilter
from ..reports.parameters import FilterParameters, UrlListParameters
from ..reports.secret_urls import UrlRedactor
from ..reports.url_list import count_urls, iterate_records
from ..reports.url_rows import UrlRow, describe_record
from .files import ExportFile, build_file_stem, get_host_and_port
from .row_encoding import encode_rows


class UrlCount(Struct):
    total: int


def export_urls(
    snapshot: ProjectionSnapshot,
    parameters: UrlListParameters,
    export_format: str,
    open_store: StoreOpener,
) -> Iterator[ExportFile]:
    """Validates the parameters before it returns. Only WARC calls open_store."""
    url_filter = UrlFilter(snapshot, parameters)
    if export_format == "sitemap":
        from .sitemap import generate_sitemap_files

        return generate_sitemap_files(url_filter)
    sort = "url" if export_format == "tsv" else parameters.sort or "url"
    records = (record for _, record in iterate_records(url_filter, sort))
    if export_format == "warc":
        from .warc import generate_warc

        content = generate_warc(snapshot, records, open_store)
    else:
        redactor = UrlRedactor(snapshot)
        rows = (redactor.redact_row(describe_record(snapshot, record)) for record in records)
        content = encode_rows(rows, UrlRow, export_format)
    stem = build_file_stem(url_filter.collection, _get_host_label(url_filter))
    return iter([ExportFile(f"{stem}.{export_format}", content)])


def _get_host_label(url_filter: UrlFilter) -> str:
    """Returns the one host that the prefix names, or else the one host of the start URLs."""
    snapshot = url_filter.snapshot
    origins = {"/".join(prefix.split("/")[:3]) for prefix in url_filter.prefixes if prefix}
    known_origins = [origin for origin in origins if snapshot.has_host(f"{origin}/")]
    candidates = known_origins or list(snapshot.policy.start_origins)
    return get_host_and_port(f"{candidates[0]}/") if len(candidates) == 1 else "all_hosts"


def count_exported_urls(snapshot: ProjectionSnapshot, parameters: FilterParameters) -> UrlCount:
    return UrlCount(count_urls(UrlFilter(snapshot, parameters)))


EXPORTS = Report(
    description="count the URLs that an export would have",
    parameter_type=FilterParameters,
    row_type=UrlCount,
    function=count_exported_urls,
    template="exports.html",
    menu_label="Export",
    has_command=False,
)
