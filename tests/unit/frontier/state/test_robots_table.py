"""The cache of parsed robots.txt files is bounded by their size."""

import pytest

from crawlsight.common.model.crawl_state import CrawlState
from crawlsight.common.policy.crawl_policy import CrawlPolicy
from crawlsight.common.settings.schema import EMPTY_RULES
from crawlsight.common.store.interface import Table
from crawlsight.frontier.state.context import StepContext
from crawlsight.frontier.state.robots_table import RobotsTable
from crawlsight.frontier.state.write_back_cache import WriteBackCache


@pytest.fixture
def table():
    files = WriteBackCache(None, 0, Table.ROBOTS, str)
    files.is_complete = True
    return RobotsTable(StepContext(CrawlState(), CrawlPolicy(EMPTY_RULES)), files, capacity=2500)


def test_the_least_recently_used_file_is_evicted(table):
    parsed_files = {}
    for origin in "abc":
        table.replace_robots(origin, "#" * 600)
        parsed_files[origin] = table.get_robots(origin, "")
        table.get_robots("a", "")
    parsed_files["d"] = table.get_robots("d", "")
    cached = [origin for origin in "acdb" if table.get_robots(origin, "") is parsed_files[origin]]
    assert cached == ["a", "c", "d"]


def test_a_file_over_the_capacity_is_parsed_once(table):
    table.replace_robots("a", "#" * 5000)
    assert table.get_robots("a", "") is table.get_robots("a", "")


def test_a_replaced_file_is_parsed_again(table):
    assert table.get_robots("a", "").crawl_delay == 0
    table.replace_robots("a", "User-agent: *\nCrawl-delay: 3")
    assert table.get_robots("a", "").crawl_delay == 3
