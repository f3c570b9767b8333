"""A long list of start URLs is parsed once, and not scanned for each URL."""

from contextlib import closing

from crawlsight.common.policy import start_urls
from crawlsight.common.policy.crawl_policy import CrawlPolicy
from crawlsight.common.policy.scope import DefaultScope
from crawlsight.common.settings.schema import CrawlerSettings, Rules, Settings
from crawlsight.reporter.reports.scope_advice import build_follow_line
from tests.support import projection

URLS = [f"http://many.test/{n}/" for n in range(300)]


def test_start_urls_are_parsed_lazily_and_once(monkeypatch):
    parsed_urls = []
    monkeypatch.setattr(start_urls, "parse_user_url", parsed_urls.append)
    start_urls.get_shared_start_urls.cache_clear()
    rules = Rules(
        version=1, settings=Settings(crawlers={"default": CrawlerSettings(start_urls=URLS)})
    )
    assert CrawlPolicy(rules).active_crawlers and not parsed_urls
    redirect_to_www = {URLS[0]: "http://www.many.test/0/"}
    for seed_redirects, has_owner in ({}, False), (redirect_to_www, True), ({}, False):
        owner = CrawlPolicy(rules, seed_redirects).find_owner("http://www.many.test/0/a")
        assert bool(owner) == has_owner
    assert parsed_urls == URLS


def test_the_indexed_lookup_of_file_roots_agrees_with_the_linear_scan():
    roots = ["file:///a/b/", "file:///a", "file:///c.zip", "file:///d/"]
    small_scope = DefaultScope(roots, {})
    large_scope = DefaultScope([*roots, *(f"file:///other/{n}/" for n in range(20))], {})
    paths = "a/b/x", "a/b", "a", "ab", "c.zip!/x/y", "c.zip", "c.zipp/x", "d", "d/", "d/e/"
    urls = [f"file:///{path}" for path in paths]
    assert list(map(large_scope.find_file_root, urls)) == list(
        map(small_scope.find_file_root, urls)
    )
    assert large_scope.find_file_root("file:///a/b/x") == "file:///a/b/"


def test_advice_does_not_repeat_a_long_scope(tmp_path):
    with closing(projection.create_snapshot(tmp_path, [], f"start_urls = {URLS}")) as snapshot:
        line = build_follow_line(snapshot, "", "http://else.test/a/")
    assert "http://else.test/a/" in line and "many.test" not in line
