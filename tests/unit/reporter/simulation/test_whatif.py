"""`whatif` and `stranded`, checked against the results of real crawls."""

import io
import random
import zipfile

import msgspec
import pytest

from crawlsight.common.errors import UsageError
from crawlsight.config import loader
from crawlsight.reporter.graph import crawl_graph_builder
from crawlsight.reporter.reports.parameters import FilterParameters
from crawlsight.reporter.simulation.forecast import Baseline
from crawlsight.reporter.simulation.results import (
    AlternativeRule,
    BridgePage,
    WhatIfParameters,
    WhatIfResult,
)
from crawlsight.reporter.simulation.stranded import list_stranded_pages
from crawlsight.reporter.simulation.whatif import simulate_added_rules, simulate_settings
from tests.support.simulated_crawl import SimulatedCrawl
from tests.support.site import MockResponse, build_page, build_redirect, build_text_response

A, B = "http://a.test", "http://b.test"
START = f'start_urls = ["{A}/"]\n'


def simulate_rules(snapshot, **lists):
    return simulate_added_rules(snapshot, WhatIfParameters(**lists))


def list_stranded_rows(snapshot, **filters):
    return [page for _, page in list_stranded_pages(snapshot, FilterParameters(**filters))]


def create_sitemap(urls, root_tag="urlset", entry_tag="url"):
    entries = "".join(f"<{entry_tag}><loc>{url}</loc></{entry_tag}>" for url in urls)
    body = f'<{root_tag} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{entries}</{root_tag}>'
    return MockResponse(body, content_type="application/xml")


def create_archive(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, body in files.items():
            archive.writestr(name, body)
    return MockResponse(buffer.getvalue(), content_type="application/zip")


def generate_web(rng, has_archives):
    """Returns two hosts with every kind of edge between URLs, and no traps."""
    pages = [f"{rng.choice([A, A, B])}/{rng.choice('wxyz')}/p{n}" for n in range(45)]
    redirects = [f"{rng.choice([A, B])}/{rng.choice('wxyz')}/r{n}" for n in range(8)]
    archives = [f"{A}/{rng.choice('wx')}/f{n}.zip" for n in range(2 if has_archives else 0)]
    targets = [*pages, *redirects, *archives, f"{A}/gone", "http://outside.example/"]
    web = {f"{A}/": build_page("front", *rng.sample(targets, 5), *archives)}
    for number, url in enumerate(pages):
        head = rng.choice(
            [f'<link rel="canonical" href="{rng.choice(targets)}">'] * 3
            + [f'<meta name="robots" content="{value}">' for value in ("noindex", "nofollow")]
            + [f'<meta http-equiv="refresh" content="0;url={rng.choice(pages[number:])}">']
            + [""] * 12
        )
        links = [f"{link}{rng.choice(['', '', '?from=menu'])}" for link in rng.sample(targets, 3)]
        anchors = "".join(
            f'<a href="{link}" rel="{rng.choice(["nofollow", *"abcd"])}"></a>' for link in links
        )
        web[url] = build_page(f"word{rng.choice([number, number % 4])} {anchors}", head=head)
    for number, url in enumerate(redirects):
        web[url] = build_redirect(rng.choice(pages + redirects[number + 1 :]), 301)
    for url in archives:
        members = {f"m{n}.html": build_page(f"word{n}", rng.choice(pages)) for n in (1, 77)}
        web[url] = create_archive(members)
    for origin in (A, B):
        index_url = f"{rng.choice([A, origin])}/z/map-{origin[7]}.xml"
        sitemap_line = rng.choice(["", f"Sitemap: {index_url}"])
        robots_txt = f"User-agent: *\nDisallow: /z/p1\n{sitemap_line}"
        web[f"{origin}/robots.txt"] = build_text_response(robots_txt)
        web[index_url] = create_sitemap([f"{origin}/x/part.xml"], "sitemapindex", "sitemap")
        web[f"{origin}/x/part.xml"] = create_sitemap(rng.sample(targets, 3))
        probe_target = f"{origin}/y/sitemap.xml"
        web[probe_target] = create_sitemap(rng.sample(pages, 2))
        responses = [None, create_sitemap(rng.sample(pages, 2)), build_redirect(probe_target, 301)]
        web[f"{origin}/sitemap.xml"] = rng.choice(responses)
    return lambda url: web.get(url.partition("?")[0])


def format_toml(settings):
    return "\n".join(f"{name} = {value}" for name, value in settings.items())


def generate_rule_change(rng):
    """Returns the TOML before and after a random change that narrows the crawl."""
    settings = rng.choice([{}, {}, {"max_depth": rng.randint(2, 5)}])
    settings |= {"start_urls": [f"{A}/"], "follow": ["a.test/", "b.test/"]}
    settings |= {"do_not_crawl": rng.choice([[], ["/w/p2"]]), "no_index": []}
    old_toml = format_toml(settings)
    patterns = ["/w/", "/x/", "a.test/y/", "b.test/", f"^{A}/z/", "regexp:[13]$", "contains:/r"]
    patterns += [".xml$", "contains:?", "m77.html$", f"regexp:^{A}/[wx]/p[1-3]", "/sitemap.xml"]
    for change in rng.sample(range(8), 2):
        if change < 3:
            settings["do_not_crawl"] += [*rng.sample(patterns, 1), "-/x/p1"]
        elif change == 3:
            settings["no_index"] = rng.sample(patterns, 2)
        elif change == 4:
            settings["follow"] = rng.choice(
                [[], ["a.test/", "b.test/x/"], ["/", "-/y/", "-.example/"]]
            )
        elif change == 5:
            settings["max_depth"] = rng.randint(1, settings.get("max_depth", 4))
        elif change == 6:
            settings["strip_parameters"] = ["from"]
    return old_toml, format_toml(settings)


def get_admitted_urls(crawl):
    return {url for url, record in crawl.records.items() if not record.exclusion}


@pytest.mark.parametrize("seed", range(25))
def test_whatif_predicts_exactly_what_a_new_crawl_reaches(tmp_path, seed):
    rng = random.Random(seed)
    web = generate_web(rng, has_archives=seed % 10 == 0)
    old_toml, new_toml = generate_rule_change(rng)
    settings = loader.parse_configuration(new_toml, tmp_path).settings
    with (
        SimulatedCrawl(tmp_path, old_toml, web) as before,
        SimulatedCrawl(tmp_path, new_toml, web) as after,
    ):
        snapshot = before.run_to_end().open_snapshot()
        reached = get_admitted_urls(after.run_to_end())
        graph = crawl_graph_builder.get_crawl_graph(snapshot)
        baseline = Baseline(snapshot, graph)
        forecast = baseline.simulate_crawl(baseline.evaluate_settings(settings))

        def get_rewritten_urls(mask):
            return set(map(forecast.evaluation.policy.rewrite_url, graph.get_urls(mask)))

        assert set(graph.get_urls(baseline.reachability.reached)) == get_admitted_urls(before)
        assert list_stranded_rows(snapshot) == []
        result = simulate_settings(snapshot, settings)
        if result.unfetched:
            # Stripping made a URL reachable that was never fetched, so its links are unknown.
            assert "strip_parameters" in new_toml
            assert get_rewritten_urls(forecast.after.reached) <= reached
            return
        assert get_rewritten_urls(forecast.after.reached) == reached
        assert get_rewritten_urls(forecast.indexed) == after.indexed_urls
        assert result.fetches_after == len(reached)
        assert reached.isdisjoint(result.orphaned_urls)
        assert before.indexed_urls - reached <= {*result.orphaned_urls, *result.removed_urls}
        assert bool(result.orphaned) <= bool(result.bridges) or "/sitemap.xml" in new_toml


SITE_WITH_BRIDGE = {
    f"{A}/": build_page("front", "/tags/", "/a"),
    f"{A}/tags/": build_page("tags", "/tags/old"),
    f"{A}/tags/old": build_page("old", "/a", "/b"),
    f"{A}/a": build_page("apples"),
    f"{A}/b": build_page("beans", "/c"),
    f"{A}/c": build_page("carrots"),
}


def test_bridges_are_reported_and_no_index_keeps_them(tmp_path):
    with SimulatedCrawl(tmp_path, START, SITE_WITH_BRIDGE.get) as crawl:
        snapshot = crawl.run_to_end().open_snapshot()
        result = simulate_rules(snapshot, do_not_crawl=["/tags/", "/nothing/"])
        assert (result.removed, result.orphaned, result.lost) == (2, 2, 4)
        assert result.orphaned_urls == [f"{A}/b", f"{A}/c"]
        assert result.bridge_pages == [
            BridgePage(url=f"{A}/tags/old", orphans=1),
            BridgePage(url=f"{A}/tags/", orphans=0),
        ]
        assert result.alternative == AlternativeRule(setting="no_index", values=["/tags/"])
        assert msgspec.json.decode(msgspec.json.encode(result), type=WhatIfResult) == result
        result = simulate_rules(snapshot, no_index=result.alternative.values)
        assert (result.removed, result.orphaned, result.alternative) == (2, 0, None)

        other_start = f'start_urls = ["{A}/tags/old"]\nfollow = ["a.test/"]'
        result = simulate_settings(
            snapshot, loader.parse_configuration(other_start, tmp_path).settings
        )
        assert (result.removed, result.orphaned_urls) == (0, [f"{A}/", f"{A}/tags/"])
        for invalid_lists in ({}, {"no_index": ["regexp:("]}, {"strip_parameters": ["a=1"]}):
            with pytest.raises(UsageError):
                simulate_rules(snapshot, **invalid_lists)


@pytest.mark.parametrize("is_graph_saved", [True, False])
def test_stranded_pages_are_listed_and_not_attributed_to_a_proposal(
    tmp_path, monkeypatch, is_graph_saved
):
    if is_graph_saved:
        monkeypatch.setattr(crawl_graph_builder, "MIN_URLS_TO_SAVE", 0)
    with SimulatedCrawl(tmp_path, START, SITE_WITH_BRIDGE.get) as crawl:
        crawl.run_to_end().apply_config(START + 'do_not_crawl = ["/tags/old"]')
        snapshot = crawl.run_to_end().open_snapshot()
        if is_graph_saved:
            monkeypatch.delattr(crawl_graph_builder, "build_crawl_graph")
        assert [(page.url, page.referrer_reason) for page in list_stranded_rows(snapshot)] == [
            (f"{A}/b", "do_not_crawl"),
            (f"{A}/c", "indexed"),
        ]
        for filters, expected_urls in (
            ({"links_to": f"{A}/c"}, [f"{A}/b"]),
            ({"prefix": f"{A}/c"}, [f"{A}/c"]),
            ({"status": ["error"]}, []),
        ):
            assert [page.url for page in list_stranded_rows(snapshot, **filters)] == expected_urls
        result = simulate_rules(snapshot, do_not_crawl=["/tags/", "/b"])
        assert (result.removed, result.orphaned) == (2, 0)
        result = simulate_settings(snapshot, loader.parse_configuration(START, tmp_path).settings)
        assert (result.added, result.unfetched, result.removed) == (1, 1, 0)


def test_a_failed_url_is_not_counted_as_unfetched(tmp_path):
    class FailingCrawl(SimulatedCrawl):
        def _fetch_task(self, task):
            response = super()._fetch_task(task)
            if task.url == f"{A}/c":
                response.attempt.reason, response.body = "too_large", b""
            return response

    with FailingCrawl(tmp_path, START, SITE_WITH_BRIDGE.get) as crawl:
        snapshot = crawl.run_to_end().open_snapshot()
        assert crawl.records[f"{A}/c"].status == "error"
        assert simulate_rules(snapshot, do_not_crawl=["/nothing/"]).unfetched == 0
        assert simulate_rules(snapshot, do_not_crawl=["/tags/"]).orphaned_unfetched == 0
