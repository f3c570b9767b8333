"""Crawls of Debian's documentation are complete, equal on both back ends, and survive crashes."""

import json
import os
import random
import signal
import subprocess
import time
import urllib.request
from collections import Counter
from contextlib import ExitStack, suppress
from functools import cache
from types import SimpleNamespace
from urllib.parse import unquote

import pytest

from benchmarks.doc_sites import SITES, find_free_port, serve_directory
from tests.support.cli import Cli, get_outcomes, wait_until
from tests.support.diet_checks import assert_no_content_is_lost
from tests.support.prerequisites import require_prerequisite, require_programs

pytestmark = pytest.mark.timeout(600)
ENGLISH_SITES = ("postgresql", "python", "openjdk")


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    require_programs("nginx")
    for package, root in SITES.values():
        require_prerequisite(root.is_dir(), f"the Debian package {package}")
    with ExitStack() as stack:
        yield {
            name: stack.enter_context(serve_directory(root, tmp_path_factory.mktemp(name)))
            for name, (_, root) in SITES.items()
        }


@pytest.fixture(scope="module")
def get_baseline_crawl(sites, tmp_path_factory):
    """Returns a function that crawls the named sites once, embedded, as the baseline."""

    @cache
    def run_crawl(names):
        cli = Cli(tmp_path_factory.mktemp("baseline"))
        urls = [sites[name].url for name in names]
        for name in names:
            sites[name].drain_requests()
        assert cli.get_json_row("crawl", *urls)["state"] == "complete"
        requests = {name: sites[name].drain_requests() for name in names}
        return SimpleNamespace(cli=cli, urls=urls, records=cli.read_records(), requests=requests)

    return run_crawl


@pytest.fixture(
    params=[ENGLISH_SITES[:2], pytest.param(ENGLISH_SITES, marks=pytest.mark.thorough)],
    ids="+".join,
)
def baseline(get_baseline_crawl, request):
    return get_baseline_crawl(request.param)


def get_html_paths(requests):
    return {
        unquote(request.path)
        for request in requests
        if (request.status, request.content_type) == (200, "text/html")
    }


@pytest.mark.parametrize("name", ENGLISH_SITES)
def test_every_page_that_wget2_reaches_is_fetched_once(get_baseline_crawl, sites, name, tmp_path):
    require_programs("wget2")
    crawler_requests = get_baseline_crawl(ENGLISH_SITES).requests[name]
    ignored_tags = "link,img,script,form,object,embed,source,input"
    options = [
        "-q",
        "-r",
        "-l",
        "0",
        f"--ignore-tags={ignored_tags}",
        "--delete-after",
        "--no-proxy",
    ]
    sites[name].drain_requests()
    subprocess.run(["wget2", *options, sites[name].url], cwd=tmp_path, timeout=300)
    reachable_paths = get_html_paths(sites[name].drain_requests())

    assert len(reachable_paths) > 500
    assert reachable_paths - get_html_paths(crawler_requests) == set()
    assert max(Counter(request.path for request in crawler_requests).values()) == 1


def test_diet_proposes_nothing_that_loses_content(get_baseline_crawl):
    assert_no_content_is_lost(get_baseline_crawl(ENGLISH_SITES).cli)


def test_separate_services_on_the_cluster_produce_the_same_records(
    baseline, sites, cluster, cluster_cli
):
    cli = cluster_cli
    metrics_address = f"127.0.0.1:{find_free_port()}"
    cli.write_config(f'mode = "full"\nstart_urls = {json.dumps(baseline.urls)}')
    cli.run_command("apply")
    for name in baseline.requests:
        sites[name].drain_requests()
    names = ["frontier"] * 2 + ["fetcher"] * 3 + ["indexer"] * 2
    services = [cli.start_command("run", name) for name in names]
    services.append(cli.start_command("run", "reporter", "--metrics", metrics_address))

    def is_complete():
        time.sleep(2)
        return '"state": "complete"' in cli.start_command("status", "--json").communicate()[0]

    wait_until(is_complete, timeout=480)
    with urllib.request.urlopen(f"http://{metrics_address}/metrics") as response:
        assert b'crawlsight_events_received_total{service="reporter"' in response.read()
    for service in services:
        service.terminate()
    for service in services:
        assert "Traceback" not in service.communicate(timeout=60)[1]
        assert service.returncode == 0

    assert get_outcomes(cli.read_records()) == get_outcomes(baseline.records)
    assert cli.search_urls("autovacuum") == baseline.cli.search_urls("autovacuum")
    for name in baseline.requests:
        assert max(Counter(request.path for request in sites[name].drain_requests()).values()) == 1
    with cluster.create_cassandra_client() as cassandra:
        rows = cassandra.connect(cli.name).execute("SELECT key, value FROM urls")
        stored_reasons = {url: json.loads(value)["reason"] for url, value in rows}
    assert stored_reasons == {url: record["reason"] for url, record in baseline.records.items()}


def test_a_crawl_killed_at_random_times_has_the_same_result(baseline, cli):
    rng = random.Random(7)
    last_delay = 2 if "openjdk" in baseline.requests else 0.9
    for max_delay in (0.3, 0.5, 0.8, 1, 1.5, *[last_delay] * 5):
        crawl = cli.start_command("crawl", *baseline.urls)
        time.sleep(rng.uniform(max_delay / 2, max_delay))
        with suppress(ProcessLookupError):
            os.killpg(crawl.pid, signal.SIGKILL)
        crawl.communicate()
    assert cli.get_json_row("crawl", *baseline.urls)["state"] == "complete"
    assert get_outcomes(cli.read_records()) == get_outcomes(baseline.records)
    for term in ("java", "autovacuum", "asyncio"):
        assert cli.search_urls(term) == baseline.cli.search_urls(term)
    expected_counts = baseline.cli.get_json_row("status")["reasons"]
    assert cli.get_json_row("status")["reasons"] == expected_counts


def test_the_apache_manual_is_searchable_in_its_languages(sites, cli):
    root = sites["apache"].url
    cli.run_command("crawl", root)
    records = cli.read_records()
    for query, page, language, encoding in [
        ("가상호스트", "ko/vhosts/index.html", "ko", "cp949"),
        ("バーチャルホスト", "ja/vhosts/index.html", "ja", "utf-8"),
        ("認証", "ja/howto/auth.html", "ja", "utf-8"),
        ("réécriture", "fr/rewrite/index.html", "fr", "utf-8"),
        ("reecriture", "fr/rewrite/index.html", "fr", "utf-8"),
    ]:
        result_urls = {url.removesuffix("index.html") for url in cli.search_urls(query)}
        assert root + page.removesuffix("index.html") in result_urls
        record = records.get(root + page) or records[root + page.removesuffix("index.html")]
        assert (record["language"], record["encoding"]) == (language, encoding)
    assert "가상호스트" in cli.get_json_rows("search", "가상호스트")[0]["snippet"]
