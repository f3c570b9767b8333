import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlsight.common.model.urls import canonicalize_url
from crawlsight.common.policy.crawl_policy import check_robots
from crawlsight.common.policy.robots import RobotsTxt
from crawlsight.indexer.response_processor import decode_robots_txt
from tests.support.prerequisites import get_conformance_path


def is_allowed(text, url, token="crawlsight"):
    return check_robots(RobotsTxt(text, token), canonicalize_url(url)).passed


def test_the_conformance_suite():
    lines = get_conformance_path("robots/cases.jsonl").read_text().splitlines()
    cases = [json.loads(line) for line in lines]
    failed_cases = []
    for case in cases:
        text = decode_robots_txt(case["robots_latin1"].encode("latin-1"))
        if is_allowed(text, case["url"], case["agent"]) != case["allowed"]:
            failed_cases.append(case)
    assert cases and failed_cases == []


def test_a_product_token_must_match_completely():
    assert is_allowed("User-agent: crawl\nDisallow: /", "http://h/")
    assert not is_allowed("User-agent: CrawlSight/2\nDisallow: /", "http://h/")


def test_another_crawlers_delay_does_not_merge_its_group_with_the_next():
    robots = RobotsTxt(
        "User-agent: *\nCrawl-delay: 2\n\nUser-agent: bad\nDisallow: /", "crawlsight"
    )
    assert robots.crawl_delay == 2 and robots.find_matching_rule("http://h/") is None


@pytest.mark.parametrize(
    "separator",
    ["Crawl-delay: 1", "Crawl-delay: 1\n", "Crawl-delay: soon", "Sitemap: /s.xml", "Host: h\n"],
)
def test_only_a_rule_ends_a_list_of_agents(separator):
    text = f"User-agent: a\n{separator}\nUser-agent: b\nDisallow: /x/\nUser-agent: c\nDisallow: /y/"
    assert [is_allowed(text, "http://h/x/", token) for token in "abc"] == [False, False, True]
    assert [is_allowed(text, "http://h/y/", token) for token in "abc"] == [True, True, False]


def test_the_wildcard_shares_the_rules_that_directly_follow_its_delay():
    assert not is_allowed(
        "User-agent: *\nCrawl-delay: 1\nUser-agent: b\nDisallow: /x/", "http://h/x/"
    )


def test_a_delay_is_for_the_agents_named_since_the_previous_delay():
    text = "User-agent: a\nCrawl-delay: 1\nUser-agent: b\nCrawl-delay: 5\nUser-agent: c\nAllow: /"
    assert [RobotsTxt(text, token).crawl_delay for token in "abc"] == [1, 5, 0]


@given(st.text("ab/*", max_size=7), st.booleans(), st.text("ab", max_size=7))
def test_wildcards_agree_with_a_regular_expression(rule, is_anchored, path):
    expression = "/" + rule.replace("*", ".*") + "$" * is_anchored
    text = f"User-agent: *\nDisallow: /{rule}{'$' * is_anchored}"
    assert is_allowed(text, f"http://h/{path}") == (not re.match(expression, f"/{path}"))
