"""The cached copies as a WARC file."""

from collections.abc import Iterable, Iterator
from io import BytesIO

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from ...common.model.record import UrlRecord
from ...common.model.urls import WEB_SCHEMES
from ..projection.snapshot import ProjectionSnapshot
from ..reports.cached_copies import CachedCopy, load_cached_copies
from ..reports.definition import StoreOpener
from ..reports.url_rows import format_rfc3339

# The cached copy is the decoded body, which these headers do not describe.
_TRANSFER_HEADERS = ("content-encoding", "transfer-encoding", "content-length")
_CHUNK_BYTES = 1_000_000


def generate_warc(
    snapshot: ProjectionSnapshot, records: Iterable[UrlRecord], open_store: StoreOpener
) -> Iterator[bytes]:
    web_records = (record for record in records if record.url.startswith(WEB_SCHEMES))
    output = BytesIO()
    writer = WARCWriter(output, gzip=False)
    with open_store() as store:
        writer.write_record(writer.create_warcinfo_record("", {"software": "Crawlsight"}))
        for copy in load_cached_copies(snapshot, store, web_records):
            writer.write_record(_create_response_record(writer, copy))
            if output.tell() > _CHUNK_BYTES:
                yield output.getvalue()
                output.seek(0)
                output.truncate()
        yield output.getvalue()


def _create_response_record(writer: WARCWriter, copy: CachedCopy) -> object:
    headers = [
        (name, value)
        for name, values in copy.document.headers.items()
        for value in values.splitlines()
        if name not in _TRANSFER_HEADERS and name.isascii()
    ]
    headers.append(("content-length", str(len(copy.body))))
    attempts = copy.record.attempts
    successful_attempts = (attempt for attempt in reversed(attempts) if not attempt.reason)
    fetched_at = next(successful_attempts, attempts[0]).at
    return writer.create_warc_record(
        copy.record.url,
        "response",
        payload=BytesIO(copy.body),
        length=len(copy.body),
        warc_headers_dict={"WARC-Date": format_rfc3339(fetched_at)},
        http_headers=StatusAndHeaders("200 OK", headers, protocol="HTTP/1.1"),
    )
