"""The default settings end the crawl of a URL trap, and complete that of a large real site."""

import calendar
import random
import re
from collections import Counter
from datetime import date

import pytest

from tests.support.cli import get_reasons
from tests.support.site import MockResponse, build_page

NOT_FOUND = MockResponse(status=404)


def create_numbered_route(pattern, build_response):
    """Returns a route that calls `build_response` with the integers that `pattern` captures."""

    def get_response(request):
        match = re.fullmatch(pattern, request.path)
        return build_response(*map(int, match.groups())) if match else NOT_FOUND

    return get_response


def build_month_page(year, month):
    year, month = divmod(year * 12 + month - 1, 12)
    days = range(1, calendar.monthrange(year, month + 1)[1] + 1)
    adjacent_months = [divmod(year * 12 + month + step, 12) for step in (-1, 1)]
    links = [f"/diary/{link_year}/{link_month + 1}" for link_year, link_month in adjacent_months]
    text = f"{calendar.month_name[month + 1]} {year} {' '.join(map(str, days))} No entries"
    return build_page(text, *links)


def generate_word(path):
    return "".join(random.Random(path).choices("abcdefghijklmnopqrstuvwxyz", k=10))


def build_breadcrumb_page(request):
    menu = "about/", "news/", "shop/a.html", "help/", "jobs/en/", "contact.html"
    is_inside = request.path.startswith("/m/")
    return build_page(request.path.replace("/", " > "), *menu) if is_inside else NOT_FOUND


def build_facet_page(request):
    if not request.path.startswith("/shop?"):
        return NOT_FOUND
    selected_facets = re.findall(r"f=(\w+)", request.path)
    remaining_facets = {"red", "blue", "green", "wool", "silk", "small", "large", "sale"} - set(
        selected_facets
    )
    links = [f"{request.path}&f={name}" for name in remaining_facets]
    return build_page(f"Hats: {', '.join(selected_facets)}", *links)


def build_token_page(request):
    if not request.path.startswith("/t/"):
        return NOT_FOUND
    return build_page("same", generate_word(request.path))


def build_growing_path_page(request):
    if not request.path.startswith("/s/"):
        return NOT_FOUND
    return build_page(generate_word(request.path), "a/b/")


def build_growing_query_page(request):
    if "?" not in request.path:
        return NOT_FOUND
    word = generate_word(request.path)
    return build_page(word, f"{request.path}&{word}")


def build_growing_value_page(request):
    if "?" not in request.path:
        return NOT_FOUND
    return build_page(generate_word(request.path), f"{request.path}x")


# Maps a name to the trap's entry path and its route.
TRAPS = {
    "menu": ("/m/", build_breadcrumb_page),
    "facets": ("/shop?f=all", build_facet_page),
    "calendar": (
        "/cal?m=1",
        create_numbered_route(
            r"/cal\?m=(\d+)", lambda month: build_page(f"Month {month}", f"?m={month + 1}")
        ),
    ),
    "diary": ("/diary/2027/1", create_numbered_route(r"/diary/(\d+)/(\d+)", build_month_page)),
    "identical": (
        "/n/1",
        create_numbered_route(r"/n/(\d+)", lambda n: build_page("same", n * 2, n * 2 + 1)),
    ),
    "tokens": ("/t/a", build_token_page),
    "segments": ("/s/", build_growing_path_page),
    "query": ("/q?a", build_growing_query_page),
    "value": ("/v?a=", build_growing_value_page),
}


@pytest.mark.parametrize("trap_name", TRAPS)
def test_a_trap_ends_and_names_its_limit(cli, serve_site, trap_name):
    entry_path, get_response = TRAPS[trap_name]
    site = serve_site(fallback=get_response).add_home_page(entry_path)
    assert cli.get_json_row("crawl", site / "", "--max-urls", "2000")["state"] == "complete"
    excluded_records = [
        record for record in cli.read_records().values() if record["status"] == "excluded"
    ]
    assert excluded_records
    assert all(
        record["reason"] == "infinite_space" and record["detail"] for record in excluded_records
    )


@pytest.mark.parametrize("unknown_is_home", [False, True])
def test_relative_links_on_error_pages_do_not_trap_the_crawl(cli, serve_site, unknown_is_home):
    home = build_page("home", "more/", "/img/img/img/")
    error_page = '<h1>Nothing here</h1><a href="more/"></a><a href="less/"></a><a href="./"></a>'
    routes = {"/": home, "/img/img/img/": build_page("real")}
    site = serve_site(routes, home if unknown_is_home else error_page)
    reasons = get_reasons(cli.crawl_site(site))
    assert [path for path in reasons if reasons[path] == "indexed"] == ["/", "/img/img/img/"]
    assert {"soft_404", "infinite_space"} <= set(reasons.values())
    assert len(site.requested_paths) < 20


def test_an_archive_of_5000_numbered_pages_is_fully_crawled(cli, serve_site):
    def build_archive_page(n):
        links = [f"/archive/{n + 1}"] if n < 5000 else []
        return build_page(f"Archive, page {n} of 5000", *links)

    site = serve_site(fallback=create_numbered_route(r"/archive/(\d+)", build_archive_page))
    site.add_home_page("/archive/1")
    assert Counter(get_reasons(cli.crawl_site(site)).values()) == {"indexed": 5001}


def test_similar_pages_that_link_to_distinct_ones_are_all_followed(cli, serve_site):
    site = serve_site()
    for n in range(300):
        site.routes[f"/frame/{n}"] = build_page("viewer", f"/photo/{n}")
        site.routes[f"/photo/{n}"] = build_page(generate_word(f"photo{n}"))
        site.routes[f"/events/{n}"] = build_page(f"Week {n}", f"/events/{n + 1}", f"/talk/{n}")
        site.routes[f"/talk/{n}"] = build_page(generate_word(f"talk{n}"))
    site.add_home_page("/events/0", *(f"/frame/{n}" for n in range(300)))
    reasons = get_reasons(cli.crawl_site(site))
    assert "infinite_space" not in reasons.values()
    assert reasons.keys() >= site.routes.keys()


def test_daily_figures_and_long_filtered_lists_are_fully_crawled(cli, serve_site):
    site, first_ordinal = serve_site(), date(2020, 1, 1).toordinal()
    for n in range(150):
        day, next_day = date.fromordinal(first_ordinal + n), date.fromordinal(first_ordinal + n + 1)
        rates = f"USD 1.{n} GBP 2.{n} JPY 3.{n}"
        site.routes[f"/rates/{day}"] = build_page(f"Rates of {day}: {rates}", f"/rates/{next_day}")
        site.routes[f"/orders/{day}"] = build_page(f"{day}: {n * 37} orders", f"/orders/{next_day}")
        site.routes[f"/list?sort=up&p={n}"] = build_page(f"List, page {n}", f"?sort=up&p={n + 1}")
    site.add_home_page("/rates/2020-01-01", "/orders/2020-01-01", "/list?sort=up&p=0")
    reasons = get_reasons(cli.crawl_site(site))
    assert {reasons.get(path) for path in site.routes} == {"indexed"}


def test_download_anyway_overrides_trap_detection(cli, serve_site):
    routes = {"/a" * depth: build_page("same", "/a" * (depth + 1)) for depth in range(1, 12)}
    site = serve_site(routes)
    site.routes["/a" * 12] = build_page("real")
    cli.write_config('download_anyway = ["/a/a/"]')
    assert cli.crawl_site(site.add_home_page("/a"))["/a" * 12]["indexed"]
