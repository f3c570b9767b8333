"""The title of a file that has none."""

import pytest

from crawlsight.common.model.feeds import choose_title
from tests.support.documents import build_pdf
from tests.support.parsing import parse_response


@pytest.mark.parametrize(
    ("disposition", "expected"),
    [
        ("", "annual report.pdf"),
        ("inline", "annual report.pdf"),
        ("attachment; filename=plan.pdf; size=7", "plan.pdf"),
        ('attachment; FILENAME="a; \\"b\\".pdf"', 'a; "b".pdf'),
        ("attachment; filename=x.pdf; filename*=UTF-8'en'%E2%82%AC%20rates.pdf", "€ rates.pdf"),
        ("attachment; filename*=iso-8859-1''%A3.pdf", "£.pdf"),
        ('attachment; filename="GrÃ¼n.pdf"', "Grün.pdf"),
        ('attachment; filename="Grün.pdf"', "Grün.pdf"),
        ("attachment; filename*=utf-8''..%2F..%5Ca%1B%E2%80%AEb.pdf", "ab.pdf"),
    ],
)
def test_download_name(disposition, expected):
    headers = {"content-disposition": disposition}
    result = parse_response(build_pdf("text"), "/files/annual%20report.pdf?v=2", headers)
    assert (result.document.title, result.document.get_own_title()) == (expected, "")


def test_own_title_takes_precedence():
    assert parse_response(build_pdf("text", title="Plan"), "/a.pdf").document.title == "Plan"


def test_download_name_is_no_error_headline():
    assert parse_response(b"Ask the office.", "/404%20not%20found").error_headline == ""


@pytest.mark.parametrize(
    ("title", "metadata", "expected"),
    [("Own", {"Title": ["Fed"]}, "Own"), (None, {"Title": ["Fed"]}, "Fed"), (None, {}, "a.pdf")],
)
def test_title_from_a_feed_precedes_only_the_download_name(title, metadata, expected):
    document = parse_response(build_pdf("text", title=title), "/a.pdf").document
    assert choose_title(document, metadata) == expected
