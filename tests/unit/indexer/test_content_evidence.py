"""Classification by content: soft 404s, duplicate text and empty calendars."""

import calendar
import random
from datetime import date, timedelta

import pytest

from crawlsight.common.model.fingerprints import fingerprint_page, fingerprint_text, is_same_text
from crawlsight.common.settings.schema import CrawlerSettings
from crawlsight.indexer.parsers.sniffing import create_parse_request
from crawlsight.indexer.parsing import parse_body
from crawlsight.indexer.template_fingerprints import compute_template_fingerprints
from tests.support.site import build_page

SENTENCE = "Check each link, and redirect the old address to the new one. "
MENU = "<nav>" + "all our products and services " * 40 + "</nav>"
ARTICLE_TITLE = "Page not found - How to fix broken links"


@pytest.mark.parametrize(
    ("html", "is_error_page"),
    [
        (build_page(SENTENCE * 84, title=ARTICLE_TITLE), False),
        (build_page(SENTENCE * 3, title=ARTICLE_TITLE), False),
        (build_page(SENTENCE * 10, title="404 Not Found"), False),
        (f"<h1>Page not found</h1>{SENTENCE * 10}", False),
        (
            build_page("リンクを確認して転送します。" * 20, title="ページが見つかりません"),
            False,
        ),
        (
            build_page("A meeting room on the fourth floor, with seats for ten. " * 2, title="404"),
            False,
        ),
        (build_page(SENTENCE * 2, title="Page not found | Acme"), True),
        (build_page(f"{MENU} Try the search.", title="Page not found | Acme"), True),
        (f"<title>Not found - The best of widgets</title><h1>Not found</h1>{SENTENCE * 2}", True),
        (build_page("Sorry.", title="404"), True),
    ],
    ids=range(10),
)
def test_a_headline_needs_content_that_confirms_it(html, is_error_page):
    headers = {"content-type": "text/html; charset=utf-8"}
    [result] = parse_body(
        create_parse_request("http://h/a", html.encode(), headers, CrawlerSettings())
    )
    assert bool(result.error_headline) == is_error_page


def test_signs_numbers_and_order_change_a_fingerprint_and_layout_does_not():
    texts = ["a 1 23", "a 12 3", "a 123", "a -1 23", "a 23 1", "1 23 a", "a 1.23"]
    assert len({fingerprint_page(text) for text in texts}) == len(texts)
    assert fingerprint_page("a 1 23") == fingerprint_page(" a\n\t1   23 ")
    assert is_same_text(fingerprint_text("a 1 23"), fingerprint_page("a 1 23"))
    assert not is_same_text(fingerprint_page("a 12 3"), fingerprint_page("a 1 23"))


def render_month(day):
    rows = calendar.Calendar().monthdatescalendar(day.year, day.month)
    cells = (f"{row[0]:%V} {' '.join(str(cell_date.day) for cell_date in row)}" for row in rows)
    return f"{day:%B %Y} {' '.join(cells)} No entries. © 2027 Acme 4.2.1"


def render_week(day):
    days = [day + timedelta(offset) for offset in range(7)]
    cells = " ".join(f"{cell_date:%a} {cell_date.day} 08:00 09:00" for cell_date in days)
    return f"Week {day:%V}: {day.day} – {days[-1].day} {days[-1]:%B %Y} {cells}"


def count_dated_fingerprints(render, url_format):
    days = (date(2020, 1, 1) + timedelta(9 * index) for index in range(150))
    fingerprints = (
        compute_template_fingerprints(render(day), "http://h" + day.strftime(url_format), [])
        for day in days
    )
    return len({fingerprint.split()[0] for fingerprint in fingerprints})


@pytest.mark.parametrize("url_format", ["/calendar/%Y/%m/%d", "/events?t=%s"])
@pytest.mark.parametrize(
    "render",
    [
        render_month,
        render_week,
        lambda day: f"Events on {day:%A, %B} {day.day}, {day.year}: none",
        lambda day: f"Events on {day:%d.%m.%Y}: none. Generated in 0.{day:%j} seconds",
        lambda day: f"Events on {day}: none. You are visitor {day.toordinal()}",
        lambda day: f"Year: {day:%Y} Month: {day:%m} Week: {day:%V}. {day:%A}: {day:%d %B}",
        lambda day: f"Day {day:%j}, {day.day}th of {day:%B %Y} at 10:{day:%m:%d}",
    ],
)
def test_the_pages_of_an_empty_calendar_have_one_template_fingerprint(render, url_format):
    assert count_dated_fingerprints(render, url_format) == 1


@pytest.mark.parametrize(
    "render_data_values",
    [
        lambda generator: f"Orders: {generator.randrange(5000)}",
        lambda generator: f"Temperature {generator.randint(-20, 30)}",
        lambda generator: f"Orders this day: {generator.randrange(5000)}",
        lambda generator: f"Sales on 3 May: {generator.randrange(5000)} orders",
        lambda generator: f"Sales on May 3: {generator.randrange(32, 5000)} orders",
        lambda generator: f"Monday: {generator.randrange(30)} to {generator.randrange(2)} degrees",
        lambda generator: f"Meals served {generator.randrange(300)}",
        lambda generator: f"Rate 1.{generator.randrange(100)}",
        lambda generator: f"Sunrise 06:{generator.randrange(60):02}",
        lambda generator: " ".join(f"{day} {generator.randrange(30)}" for day in range(1, 31)),
    ],
)
def test_pages_of_daily_data_have_many_template_fingerprints(render_data_values):
    generator = random.Random(0)
    assert (
        count_dated_fingerprints(lambda day: f"{day} {render_data_values(generator)}", "/%Y-%m-%d")
        > 30
    )
