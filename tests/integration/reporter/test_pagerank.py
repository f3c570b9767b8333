"""PageRank and inbound links, checked against NetworkX."""

import random
from contextlib import closing

import networkx
import pytest

from crawlsight.reporter.projection.snapshot import ProjectionSnapshot
from crawlsight.reporter.reports import url_list
from crawlsight.reporter.reports.filters import UrlFilter
from crawlsight.reporter.reports.parameters import UrlListParameters
from tests.support.cli import get_reasons
from tests.support.site import build_page, build_redirect


def compute_networkx_ranks(graph):
    # The pure-Python implementation does not need SciPy.
    return networkx.algorithms.link_analysis.pagerank_alg._pagerank_python(
        graph, alpha=0.85, tol=1e-12, max_iter=1000
    )


@pytest.mark.parametrize("seed", range(3))
def test_pagerank_and_inlinks_agree_with_networkx(cli, serve_site, seed, monkeypatch):
    rng = random.Random(seed)
    paths = ["/", *(f"/p{n}" for n in range(60))]
    targets = [*paths, "/gone", "/moved", "http://elsewhere.test/"]
    links = {path: rng.choices(targets, k=rng.choice([0, 1, 3, 12])) for path in paths}
    links["/"] += [*paths[:20], "/moved", "/gone"]
    site = serve_site({"/moved": build_redirect("/p1")})
    for number, (path, page_links) in enumerate(links.items()):
        variants = [f"{link}?utm_source=x#top" for link in page_links]
        site.routes[path] = build_page(
            f'word{number} <a rel="nofollow" href="/p2"></a>', *page_links, *variants
        )
    records = cli.crawl_site(site)

    crawled = [path for path, record in records.items() if record["status"] == "crawled"]
    links["/moved"] = ["/p1"]
    edges = [(source, target) for source in links for target in links[source] if source != target]
    graph = networkx.DiGraph(edges).subgraph(crawled)
    ranks = {path: record["pagerank"] for path, record in records.items() if record["pagerank"]}
    assert ranks == pytest.approx(compute_networkx_ranks(graph), abs=1e-6)
    assert sum(ranks.values()) == pytest.approx(1)

    linking_urls = sorted(
        {site / source for source, target in edges if target == "/gone" and source in crawled}
    )
    rows = cli.get_json_rows("urls", "--links-to", site / "gone")
    assert [row["url"] for row in rows] == linking_urls
    assert records["/gone"]["inlinks"] == cli.get_json_row("broken")["inlinks"] == len(linking_urls)
    # Forces the query plan for a page with very many inbound links.
    monkeypatch.setattr(url_list, "_MAX_ID_LOOKUPS", 0)
    with closing(ProjectionSnapshot(cli.data_directory)) as snapshot:
        parameters = UrlListParameters(links_to=site / "gone", status=["crawled"], sort="folder")
        assert [row.url for _, row in url_list.list_urls(snapshot, parameters)] == linking_urls
        assert url_list.count_urls(UrlFilter(snapshot, parameters)) == len(linking_urls)
    assert records["/p2"]["inlinks"] == len(crawled) - 2
    assert records["/"]["outlinks_crawled"] == len({*graph["/"], "/p2"})


def test_pagerank_boosts_search_results_and_is_updated_by_a_recrawl(cli, serve_site):
    site = serve_site({"/a": build_page("turbine one"), "/b": build_page("turbine two")})
    for popular in ("/a", "/b"):
        site.routes |= {f"/{n}": build_page(f"word{n}", popular) for n in range(9)}
        assert set(get_reasons(cli.crawl_site(site.add_home_page())).values()) == {"indexed"}
        assert cli.get_json_rows("search", "turbine")[0]["url"] == site / popular
