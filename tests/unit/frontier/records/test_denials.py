"""The frontier withholds a denied page's text, whether or not its removal is held."""

import random

import pytest

from crawlsight.common.model import causes
from crawlsight.common.model.attempt import Attempt
from crawlsight.common.model.document import DIRECTORY_CONTENT_TYPE, Document
from crawlsight.common.policy.disclosure import is_withheld, may_disclose_text
from crawlsight.common.store.serialization import pack_document
from tests.support.simulation import DAY, Page, Simulation, create_star_site

ROOT, HOST = "http://h/", "http://h"
CONFIG = f'start_urls = ["{ROOT}"]\n'
FORBIDDEN = Attempt(at=0, reason="auth_required", http_status=403)
SERVER_ERROR = Attempt(at=0, reason="http_error", http_status=501)


class DirectorySimulation(Simulation):
    """Serves each URL that ends with a slash as a directory listing."""

    def create_results(self, lease):
        event = super().create_results(lease)
        for outlinks in event.outlinks:
            outlinks.kind = "entry"
        for result in event.results:
            if result.metadata and result.url.endswith("/"):
                listing = Document(url=result.url, links={"entry": self.web[result.url].links})
                self.backend.store.put_blobs({result.url: pack_document(listing)})
                result.metadata.document_key, result.metadata.content_type = (
                    result.url,
                    DIRECTORY_CONTENT_TYPE,
                )
        return event


def run_crawl(simulation, kind=""):
    simulation.start_crawl(kind)
    simulation.advance_time()
    assert simulation.current_run.state == "complete"


def get_searchable_urls(simulation):
    records = simulation.records.values()
    return {record.url for record in records if record.indexed and may_disclose_text(record)}


def deny_pages(simulation, numbers, attempt=FORBIDDEN):
    urls = {f"{ROOT}{number}" for number in numbers}
    simulation.web |= dict.fromkeys(urls, attempt)
    return urls


@pytest.fixture
def simulation(tmp_path):
    with Simulation(tmp_path, CONFIG, create_star_site(ROOT, 39)) as simulation:
        simulation.advance_time()
        yield simulation


def test_a_denial_outlasts_the_history_of_attempts(simulation):
    [url] = deny_pages(simulation, [0])
    run_crawl(simulation)
    simulation.web[url] = SERVER_ERROR
    for _ in range(11):
        run_crawl(simulation)
    record = simulation.records[url]
    assert {attempt.http_status for attempt in record.attempts} == {501}
    assert record.metadata and is_withheld(record) and not record.indexed


@pytest.mark.parametrize("is_public", [True, False])
@pytest.mark.parametrize("canonical", ["", f"{ROOT}0"], ids=["duplicate", "canonical"])
def test_a_duplicate_replaces_a_denied_page_only_after_its_own_fetch(
    tmp_path, canonical, is_public
):
    original_url, copy_url = f"{ROOT}0", f"{ROOT}19"
    web = create_star_site(ROOT, 20)
    web[copy_url] = Page(web[original_url].text, canonical=canonical)
    with Simulation(tmp_path, CONFIG, web) as simulation:
        simulation.advance_time()
        assert copy_url not in simulation.indexed_urls
        deny_pages(simulation, [0] if is_public else [0, 19])
        simulation.request_recrawl(original_url)
        while len(simulation.list_fetch_times(copy_url)) < 2:
            assert copy_url not in get_searchable_urls(simulation)
            leases = simulation.await_page_leases()
            assert leases
            simulation.complete_leases(*leases)
        simulation.advance_time()
        assert (copy_url in get_searchable_urls(simulation)) == is_public


def test_a_release_lasts_only_as_long_as_the_hold(simulation):
    all_urls = simulation.indexed_urls
    denied_urls = deny_pages(simulation, range(30))
    run_crawl(simulation)
    host = simulation.get_host(HOST)
    assert (host.removal_breaker.state, host.withheld_count) == ("raised", 30)
    assert get_searchable_urls(simulation) == all_urls - denied_urls

    simulation.send_command("release", hosts=[HOST])
    simulation.restart_frontier()
    deny_pages(simulation, range(35))
    run_crawl(simulation)
    assert get_searchable_urls(simulation) == all_urls

    simulation.web = create_star_site(ROOT, 39)
    private_urls = deny_pages(simulation, range(3))
    run_crawl(simulation)
    host = simulation.get_host(HOST)
    assert get_searchable_urls(simulation) == all_urls - private_urls
    assert (host.removal_breaker.state, host.withheld_count) == ("", 0)


@pytest.mark.parametrize("page_count", [2, 14])
def test_a_small_host_is_raised_although_its_visits_are_days_apart(tmp_path, page_count):
    generator = random.Random(0)
    web = {
        url: page._replace(modified=1e9 - generator.uniform(10, 9000) * DAY)
        for url, page in create_star_site(ROOT, page_count).items()
    }
    with Simulation(tmp_path, CONFIG, web, is_serving=True, now=1e9) as simulation:
        simulation.advance_time(DAY, tick=DAY)
        simulation.web = {"*": FORBIDDEN}
        simulation.advance_time(30 * DAY, tick=DAY)
        host = simulation.get_host(HOST)
        assert (host.removal_breaker.state, host.withheld_count) == ("raised", page_count + 1)


def test_a_407_from_the_configured_proxy_is_an_outage(tmp_path):
    config = CONFIG + 'proxy = "http://proxy.invalid:3128"'
    with Simulation(tmp_path, config, create_star_site(ROOT, 3)) as simulation:
        simulation.advance_time()
        deny_pages(simulation, range(3), Attempt(at=0, reason="auth_required", http_status=407))
        run_crawl(simulation)
        assert len(get_searchable_urls(simulation)) == 4


@pytest.mark.parametrize("seed", range(6))
def test_no_text_is_disclosed_between_a_denial_and_the_next_success(simulation, seed):
    generator, public_web = random.Random(seed), create_star_site(ROOT, 39)
    denied_urls = set()
    for _ in range(6):
        response = generator.choice([FORBIDDEN, FORBIDDEN, SERVER_ERROR, None, "page"])
        numbers = generator.sample(range(39), generator.randrange(40))
        urls = deny_pages(simulation, numbers, response)
        if response == "page":
            simulation.web |= {url: public_web[url] for url in urls}
            denied_urls -= urls
        elif response is FORBIDDEN:
            denied_urls |= urls
        run_crawl(simulation, generator.choice(["updates", "full"]))
        simulation.restart_frontier()
        searchable_urls = get_searchable_urls(simulation)
        assert not searchable_urls & denied_urls
        assert {
            url for url in public_web if simulation.web[url] == public_web[url]
        } <= searchable_urls


def test_a_denial_reaches_the_entries_of_a_directory_that_was_flagged_already(tmp_path):
    root_url = "file:///share/"
    directory_url, file_url = f"{root_url}hr/", f"{root_url}hr/pay.txt"
    entries = {root_url: [directory_url], directory_url: [file_url]}
    web = {url: Page(url, links, noindex_reason="no_text") for url, links in entries.items()}
    web[file_url] = Page("pay")
    with DirectorySimulation(
        tmp_path, f'start_urls = ["{root_url}"]\npublic = true', web
    ) as simulation:
        simulation.advance_time()
        assert file_url in get_searchable_urls(simulation)
        # This error gets quick retries, so the directory has denied attempts before its outcome.
        simulation.web = {"*": Attempt(at=0, reason="connection", cause=causes.PERMISSION_DENIED)}
        simulation.request_recrawl(root_url)
        simulation.advance_time()
        assert simulation.records[file_url].withheld
