"""Behaviour depends on a cause, never on a detail's wording. Released details give their cause."""

import io
import zipfile

import msgspec
import pytest

from crawlsight.common.model import causes
from crawlsight.common.model.attempt import Attempt, Rejection
from crawlsight.common.model.document_metadata import DocumentMetadata
from crawlsight.common.policy.disclosure import is_denial, is_withheld
from crawlsight.frontier.records import traps
from crawlsight.frontier.scheduler.result_handler import ResultHandler
from tests.support.shuffled_crawl import ORIGIN, TOML, ShuffledCrawl
from tests.support.site import MockResponse, build_page

NEW_WORDING = "some other words"
SITEMAP = f"""<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
<url><loc>{ORIGIN}/</loc></url></urlset>"""


@pytest.fixture(params=["current_wording", "reworded"])
def wording(request, monkeypatch):
    """Disables the upgrade of released details, and may replace every detail of a result."""
    monkeypatch.setattr(causes, "_RELEASED_DETAILS", {})
    if request.param == "current_wording":
        return
    apply_batch = ResultHandler.apply_batch

    def reword_and_apply(handler, event):
        for result in event.results:
            result.attempt.detail = result.attempt.detail and NEW_WORDING
            if result.metadata and result.metadata.noindex_detail:
                result.metadata.noindex_detail = NEW_WORDING
        apply_batch(handler, event)

    monkeypatch.setattr(ResultHandler, "apply_batch", reword_and_apply)
    monkeypatch.setattr(traps, "_describe_repetition", lambda kind, max_repeats: NEW_WORDING)


def build_encrypted_document():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.text")
        archive.writestr("META-INF/manifest.xml", "<manifest><encryption-data/></manifest>")
    return MockResponse(buffer.getvalue(), content_type="application/vnd.oasis.opendocument.text")


@pytest.mark.usefixtures("wording")
def test_a_higher_max_repeats_releases_the_rejected_link(tmp_path):
    def get_response(target):
        number = target.removeprefix("/same/")
        return number.isdigit() and int(number) < 12 and build_page("same", f"{int(number) + 1}")

    routes = {"/": build_page("front", "/same/0")}
    with ShuffledCrawl(tmp_path, routes, get_response, toml="max_repeats = 3") as crawl:
        assert list(crawl.run_to_end().reasons.values()).count("infinite_space") == 1
        crawl.apply_config(TOML + "max_repeats = 50")
        reasons = crawl.repeat_crawl().reasons
        assert "infinite_space" not in reasons.values() and reasons["/same/12"] == "not_found"


@pytest.mark.usefixtures("wording")
def test_a_file_that_gets_a_password_is_withheld(tmp_path):
    routes = {"/": build_page("front", "/pay"), "/pay": build_page("salaries")}
    with ShuffledCrawl(tmp_path, routes) as crawl:
        assert not is_withheld(crawl.run_to_end().records[f"{ORIGIN}/pay"])
        routes["/pay"] = build_encrypted_document()
        record = crawl.repeat_crawl().records[f"{ORIGIN}/pay"]
        assert record.outcome.reason == "conversion_failed" and is_withheld(record)


@pytest.mark.usefixtures("wording")
def test_sitemaps_are_recognized_and_quotations_are_redacted(tmp_path):
    routes = {
        "/": build_page("front", "/tagged", "/missing"),
        "/sitemap.xml": MockResponse(SITEMAP, content_type="application/xml"),
        "/tagged": build_page("text", head='<meta name="robots" content="noindex, secret">'),
        "/missing": build_page("Page not found", title="Page not found"),
    }
    with ShuffledCrawl(tmp_path, routes) as crawl:
        records = crawl.run_to_end().records
    assert records[f"{ORIGIN}/sitemap.xml"].metadata.noindex_cause == causes.SITEMAP
    for path, cause in ("/tagged", causes.ROBOTS_META_TAG), ("/missing", causes.ERROR_HEADLINE):
        metadata = records[ORIGIN + path].metadata
        metadata.redact_text()
        assert metadata.noindex_detail == causes.REDACTED_DETAILS[cause]


@pytest.mark.parametrize(
    ("reason", "detail", "expected"),
    [
        ("conversion_failed", "the PDF is password-protected", True),
        ("conversion_failed", "the presentation is password-protected", True),
        ("conversion_failed", "the PDF is damaged", False),
        ("connection", "file:///share/ cannot be opened: Permission denied", True),
        ("connection", "file:///share/ cannot be opened: No such file or directory", False),
    ],
)
def test_a_released_attempt_is_a_denial_as_before(reason, detail, expected):
    attempt = msgspec.convert({"at": 0, "reason": reason, "detail": detail}, Attempt)
    assert is_denial(attempt, is_secured=False, has_proxy=False) == expected


@pytest.mark.parametrize(
    ("detail", "expected_cause"),
    [
        ("after more than max_repeats = 20 identical pages", causes.MAX_REPEATS),
        ("after more than 100 times max_repeats = 20 pages that differ", causes.MAX_REPEATS),
        ("linked only from error pages that are served with 200", ""),
    ],
)
def test_a_released_link_rejection_gets_its_cause(detail, expected_cause):
    row = {"reason": "infinite_space", "detail": detail}
    assert msgspec.convert(row, Rejection).cause == expected_cause


@pytest.mark.parametrize(
    ("reason", "detail", "expected_cause"),
    [
        ("no_text", "a sitemap of 3 URLs; it is cut short", causes.SITEMAP),
        ("no_text", "a folder of 3 entries", ""),
        ("soft_404", "its headline says that it is missing: Pay\nrolls", causes.ERROR_HEADLINE),
        ("noindex", 'the robots meta tag "noindex, secret"', causes.ROBOTS_META_TAG),
        ("noindex", "X-Robots-Tag: noindex", ""),
    ],
)
def test_released_metadata_gets_its_cause(reason, detail, expected_cause):
    row = msgspec.json.encode({"document": "key", "unfit": reason, "unfit_detail": detail})
    assert msgspec.json.decode(row, type=DocumentMetadata).noindex_cause == expected_cause
