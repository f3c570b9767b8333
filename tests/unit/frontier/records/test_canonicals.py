"""A canonical link counts only if the content agrees."""

import random

import pytest

from crawlsight.common.model.document import Document
from crawlsight.common.policy.content_comparison import ComparedPage, has_same_content
from crawlsight.reporter.simulation.results import WhatIfParameters
from crawlsight.reporter.simulation.whatif import simulate_added_rules
from tests.support.shuffled_crawl import ORIGIN, ShuffledCrawl
from tests.support.site import build_page

MENU = " ".join(f"menu{index}x" for index in range(500))
ARTICLE = " ".join(f"word{index}x" for index in range(100))


@pytest.mark.parametrize(
    ("title", "text", "agrees"),
    [
        ("Refunds", f"{MENU} {ARTICLE} 14 days", True),
        ("Other title", f"{MENU}\n{ARTICLE}  14 days", True),
        ("Refunds - Print view", f"{ARTICLE} 14 days", True),
        ("Refunds", f"{MENU} Redirected from Returns {ARTICLE} 14 days", True),
        ("Refunds", f"{MENU} {ARTICLE} 14 days. Generated 2027-01-02 10:11:12", True),
        ("Refunds", f"Printed copy of {ARTICLE} 14 days. All rights reserved", True),
        ("Refunds", f"{MENU} {ARTICLE} 30 days", False),
        ("Refunds", f"{MENU} {ARTICLE} -14 days", False),
        ("Refunds", f"{MENU} {ARTICLE} not 14 days", False),
        ("Refunds", f"{MENU} shipping", False),
        ("Refunds", f"{MENU} {ARTICLE} 14 days {'and another paragraph ' * 5}", False),
        ("One of its stories", f"{MENU} word1x word2x", False),
    ],
    ids=range(12),
)
def test_a_page_agrees_only_if_it_adds_no_content(title, text, agrees):
    original = Document(url=f"{ORIGIN}/a", title="Refunds", text=f"{MENU} {ARTICLE} 14 days")
    variant = Document(url=f"{ORIGIN}/b", title=title, text=text)
    assert has_same_content(ComparedPage(variant), ComparedPage(original)) == agrees


@pytest.mark.parametrize("front_path", ["/", "/index.html"])
@pytest.mark.parametrize(
    ("front_text", "text", "agrees"),
    [
        (f"Home {MENU}", f"{MENU} Returns are free of charge", False),
        (f"Welcome {MENU} Hello", f"Refunds {MENU} {ARTICLE}", False),
        (f"{MENU} Generated 2027-01-02 10:11:09", f"{MENU} Generated 2027-01-02 10:11:12", True),
    ],
    ids=range(3),
)
def test_a_page_may_add_only_timestamps_to_the_front_page(front_path, front_text, text, agrees):
    front = Document(url=ORIGIN + front_path, title="Acme", text=front_text)
    variant = Document(url=f"{ORIGIN}/b", title="Acme", text=text)
    assert has_same_content(ComparedPage(variant), ComparedPage(front)) == agrees


def build_canonical_page(text, canonical, *links):
    return build_page(f"{MENU} {text}", *links, head=f'<link rel="canonical" href="{canonical}">')


def test_the_comparison_follows_changes_of_either_page(tmp_path):
    routes = {
        "/": build_page("front", "/copy"),
        "/original": build_canonical_page("first", "/original"),
        "/copy": build_canonical_page("first", "/original"),
    }
    with ShuffledCrawl(tmp_path, routes) as crawl:
        assert crawl.run_to_end().reasons["/copy"] == "canonical"
        for path, text, expected_reason in [
            ("/original", "second", "indexed"),
            ("/copy", "second", "canonical"),
            ("/copy", "third", "indexed"),
            ("/original", "third", "canonical"),
        ]:
            routes[path] = build_canonical_page(text, "/original")
            assert crawl.repeat_crawl().reasons["/copy"] == expected_reason


def test_a_forecast_knows_that_a_page_stays_despite_its_canonical(tmp_path):
    routes = {
        "/": build_canonical_page("front", "/", "/own", "/b"),
        "/own": build_canonical_page("own", "/"),
    }
    with ShuffledCrawl(tmp_path, routes) as crawl:
        query = WhatIfParameters(do_not_crawl=["site.test/own"])
        forecast = simulate_added_rules(crawl.run_to_end().open_snapshot(), query)
    assert (forecast.removed, forecast.lost) == (1, 1)


def generate_site(seed):
    generator = random.Random(seed)
    urls = [f"http://{host}.test/{name}" for host in ("site", "other") for name in "pqrstu"]
    texts = {url: generator.choice(["alpha", "beta", "gamma"]) for url in urls}
    routes = {"/": build_page("front", *urls)}
    for url, text in texts.items():
        notice = generator.choice(["", "print view"])
        routes[url.removeprefix(ORIGIN)] = build_canonical_page(
            f"{text} {notice}", generator.choice(urls)
        )
    return routes, texts


@pytest.mark.parametrize("seed", range(8))
def test_no_text_is_lost_whatever_the_order_and_the_history(tmp_path, seed):
    routes, texts = generate_site(seed)
    with ShuffledCrawl(tmp_path, routes, seed=seed) as crawl:
        expected_reasons = crawl.run_to_end().reasons
        assert {texts.get(url) for url in crawl.indexed_urls} >= set(texts.values())
    with ShuffledCrawl(tmp_path, generate_site(-seed - 1)[0], seed=-seed - 1) as crawl:
        crawl.run_to_end().routes = routes
        assert crawl.repeat_crawl().reasons == expected_reasons
