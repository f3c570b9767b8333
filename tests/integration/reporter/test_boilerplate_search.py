"""Search goes by the main content, and still finds what is outside it."""

from types import SimpleNamespace

import pytest

from crawlsight import Client
from tests.support.cli import Cli
from tests.support.site import Site

PAGE_COUNT = 30
FILLER = "Every member of staff reads this part of the handbook in the first week. " * 5


def build_page(index, content="", footer="", head=""):
    return (
        f"<!DOCTYPE html><title>Page {index}</title>{head}<nav><a href=/>VPN Payroll</a></nav>"
        f"<main><h1>Chapter n{index}</h1><p>{FILLER} {content}</p></main><footer>{footer}</footer>"
    )


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    routes = {f"/{index}": build_page(index) for index in range(PAGE_COUNT)}
    routes["/0"] = build_page(0, f"{FILLER * 50} the vpn client, and a zebra")
    routes["/1"] = build_page(1, footer="zebra zebra zebra crossing 東京")
    routes["/2"] = build_page(2, footer="crossing the zebra 京東")
    head = """<meta name=description content="All about holidays">
        <meta name=author content=Lovelace><meta property=og:image content=https://a.test/logo>"""
    routes["/3"] = build_page(3, head=head)
    routes["/4"] = build_page(4).replace("<footer>", "<aside>Ask about the VPN</aside><footer>")
    site = Site(routes).add_home_page()
    cli = Cli(tmp_path_factory.mktemp("boilerplate"))
    cli.crawl_site(site)
    yield SimpleNamespace(client=Client(cli.data_directory.path), site=site)
    cli.close()
    site.close()


@pytest.mark.parametrize(
    ("query", "expected_hits"),
    [
        ("vpn", [("/0", False), ("/4", True)]),
        ("zebra", [("/0", False), ("/1", True), ("/2", True)]),
        ("zebra -n1 -payroll", [("/0", False), ("/2", True)]),
        ("n2 crossing", [("/2", True)]),
        ('"zebra crossing"', [("/1", True)]),
        ("東京", [("/1", True)]),
        ("logo", []),
        ("-zebra", []),
    ],
)
def test_boilerplate_matches_come_last(crawl, query, expected_hits):
    hits = list(crawl.client.search(query))
    origin = crawl.site.origin
    assert [(hit.url.removeprefix(origin), hit.boilerplate_only) for hit in hits] == expected_hits
    assert hits == sorted(hits, key=lambda hit: -hit.score)


def test_a_template_word_is_found_if_nothing_else_has_it(crawl):
    first_page = crawl.client.get_page("search", q="payroll")
    last_page = crawl.client.get_page("search", q="payroll", after=first_page.next)
    assert len({hit.url for hit in first_page.rows + last_page.rows}) == PAGE_COUNT
    assert last_page.next is None


@pytest.mark.parametrize(
    ("query", "expected_text"),
    [
        ("vpn -n4", "vpn client"),
        ("holidays", "All about holidays"),
        ("lovelace", "Lovelace"),
        ('"zebra crossing"', "zebra crossing"),
    ],
)
def test_the_snippet_quotes_the_part_that_matched(crawl, query, expected_text):
    [hit] = crawl.client.search(query)
    assert expected_text in hit.snippet
