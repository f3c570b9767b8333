"""Probes delay no first page, and soft 404s do not depend on when a probe returns."""

import random
import time
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from crawlsight.common.bus.routing import publish_events
from crawlsight.common.model.attempt import Attempt
from crawlsight.common.model.document import Document
from crawlsight.common.model.events import UNKNOWN_ERROR_PAGE, FetchResponse, ResponseBatch
from crawlsight.common.policy.error_pages import create_sample
from crawlsight.common.store.serialization import compress_blob
from crawlsight.frontier.scheduler.deferred_results import MAX_EVENTS_PER_HOST
from crawlsight.indexer.service import Indexer
from tests.support.fault_simulation import FaultInjector, crawl_to_completion
from tests.support.simulation import Page, Simulation, create_star_site

ROOT = "http://h/"
CONFIG = f'start_urls = ["{ROOT}"]\n'
ERROR_TEXT = "Acme apologises. We could not find what you asked for, so try again."
WORDS = "amber birch cedar dune elm fern grove heath iris juniper kelp larch moss".split()  # noqa: SIM905


def run_steps(simulation, step_count, delayed_purposes=()):
    """Completes every lease but those of `delayed_purposes`. Returns all leases, in order."""
    all_leases = []
    for _ in range(step_count):
        leases = simulation.run_step(0.2)
        simulation.complete_leases(
            *(lease for lease in leases if lease.tasks[0].purpose not in delayed_purposes)
        )
        all_leases += leases
    return all_leases


def list_purposes(leases):
    return [lease.tasks[0].purpose for lease in leases]


@pytest.mark.parametrize("settings", ["", "host_load = 1", "host_load = 2", "delay = 0.5"])
def test_the_first_page_follows_robots_txt(tmp_path, settings):
    with Simulation(tmp_path, CONFIG + settings, create_star_site(ROOT, 3)) as simulation:
        purposes = list_purposes(run_steps(simulation, 40))
        assert purposes[:3] == ["robots", "page", "probe"]
        assert (purposes.count("probe"), purposes.count("guess")) == (1, 1)
        assert simulation.current_run.state == "complete" and len(simulation.indexed_urls) == 4


@pytest.mark.parametrize("host_load", [2, 4])
def test_hanging_probes_delay_neither_the_start_page_nor_its_links(tmp_path, host_load):
    with Simulation(
        tmp_path, f"{CONFIG}host_load = {host_load}", create_star_site(ROOT, 20)
    ) as simulation:
        leases = run_steps(simulation, 20, delayed_purposes=("probe", "guess"))
        assert len(simulation.fetches) == 21 and simulation.current_run.state == "running"
        simulation.complete_leases(*(lease for lease in leases if lease.tasks[0].purpose != "page"))
        simulation.advance_time()
        assert len(simulation.indexed_urls) == len(simulation.fetches) == 21


def test_the_deferred_results_of_a_host_are_bounded(tmp_path):
    with Simulation(tmp_path, CONFIG, create_star_site(ROOT, 3000)) as simulation:
        leases = run_steps(simulation, 30, delayed_purposes=("probe",))
        assert list_purposes(leases).count("page") < MAX_EVENTS_PER_HOST + 4
        simulation.advance_time(120)
        assert len(simulation.indexed_urls) == len(simulation.fetches) == 3001


@pytest.mark.parametrize("limit", ["max_urls", "max_documents"])
@pytest.mark.parametrize("host_load", [1, 4])
@pytest.mark.parametrize("count", [1, 5])
def test_limits_count_deferred_results(tmp_path, limit, host_load, count):
    toml = f"{CONFIG}{limit} = {count}\nhost_load = {host_load}"
    with Simulation(tmp_path, toml, create_star_site(ROOT, 20)) as simulation:
        run_steps(simulation, 10, delayed_purposes=("probe",))
        simulation.advance_time(120, tick=10)
        assert len(simulation.indexed_urls) == len(simulation.fetches) == count
        assert simulation.current_run.stopped_by == limit


@pytest.mark.parametrize("start_page", [None, Page("alone")], ids=["missing", "without links"])
def test_a_run_waits_for_the_sitemap_probe(tmp_path, start_page):
    sitemap = Page("sitemap", dates={f"{ROOT}listed": 0.0})
    web = {ROOT: start_page, f"{ROOT}sitemap.xml": sitemap, f"{ROOT}listed": Page("listed")}
    with Simulation(tmp_path, CONFIG + "delay = 10", web) as simulation:
        simulation.advance_time(120, tick=1)
        assert (
            f"{ROOT}listed" in simulation.indexed_urls
            and simulation.current_run.state == "complete"
        )


def test_a_refused_probe_is_repeated_twice_at_most(tmp_path):
    web = create_star_site(ROOT, 1) | {
        f"{ROOT}robots.txt": Page(""),
        f"{ROOT}sitemap.xml": Attempt(at=0),
    }
    web["*"] = Attempt(at=0, reason="http_error", http_status=429)
    with Simulation(tmp_path, CONFIG, web) as simulation:
        assert list_purposes(run_steps(simulation, 60)).count("probe") == 3
        assert len(simulation.indexed_urls) == 2


def test_a_result_that_waited_too_long_is_fetched_again(tmp_path):
    """Its blobs may have been collected."""
    with Simulation(tmp_path, CONFIG + "delay = 3000", create_star_site(ROOT, 0)) as simulation:
        assert simulation.advance_time(20_000) == [ROOT, ROOT]
        assert simulation.indexed_urls == {ROOT}


class IndexedSimulation(Simulation):
    """Runs the real indexer over HTML. `web` maps a URL to its text and hrefs."""

    def __init__(self, directory, toml, web):
        super().__init__(directory, toml, web)
        self.indexer = self.enter_context(closing(Indexer(self.backend)))
        # With this set, every page is classified as if the probe had returned before it.
        self.known_sample = ""

    def complete_leases(self, *leases):
        for lease in leases:
            if self.known_sample and lease.context.error_page_sample == UNKNOWN_ERROR_PAGE:
                lease.context.error_page_sample = self.known_sample
            responses = [self._create_response(task) for task in lease.tasks]
            pages = ResponseBatch(
                context=lease.context, sent_at=time.time(), responses=responses, is_last=True
            )
            publish_events(self.backend.bus, [pages])
            self.indexer.run_step()

    def _create_response(self, task):
        attempt = Attempt(at=self.now, http_status=200)
        response = FetchResponse(url=task.url, attempt=attempt, body=b"", purpose=task.purpose)
        response.crawler, response.depth = task.crawler, task.depth
        if task.purpose in ("robots", "guess"):
            attempt.reason, attempt.http_status = "not_found", 404
            return response
        text, hrefs = self.web.get(task.url) or (ERROR_TEXT, ["more/", "/menu"])
        anchors = "".join(f'<a href="{href}"></a>' for href in hrefs)
        response.body = compress_blob(f"<html><title>Acme</title><p>{text}</p>{anchors}".encode())
        response.headers = {"content-type": "text/html"}
        return response


def create_random_web(generator):
    """A tree of directories with some missing, whose error page links ever deeper."""
    paths = [f"/{word}/" for word in WORDS[:8]]
    children = {"/": ["/menu"]} | {path: [] for path in paths}
    for index, path in enumerate(paths):
        children[generator.choice(["/", "/", *paths[:index]])].append(path)
    web = {f"{ROOT}menu": ("The menu", ["/"])}
    for path, hrefs in children.items():
        if path == "/" or generator.random() < 0.6:
            web[f"http://h{path}"] = (" ".join(generator.choices(WORDS, k=30)), hrefs)
    return web


def get_return_probability(lease):
    """Probes return later than pages."""
    return 0.1 if lease.tasks[0].purpose == "probe" else 0.7


def summarize_records(records):
    return {
        urlsplit(url).path: (record.reason, record.indexed, record.depth)
        for url, record in records.items()
    }


@pytest.mark.parametrize("seed", range(20))
def test_soft_404s_are_the_same_whenever_the_probe_returns(tmp_path, seed):
    generator = random.Random(seed)
    web = create_random_web(generator)
    with IndexedSimulation(tmp_path / "probe first", CONFIG, web) as reference:
        probe_document = Document(url=f"{ROOT}probe", title="Acme", text=ERROR_TEXT)
        reference.known_sample = create_sample(probe_document)
        expected = summarize_records(crawl_to_completion(reference))
    for path, (reason, _, _) in expected.items():
        is_real = f"http://h{path}" in web
        assert reason in (["indexed"] if is_real else ["soft_404", "infinite_space"])

    toml = f"{CONFIG}host_load = {generator.choice([1, 2, 4])}"
    with IndexedSimulation(tmp_path / "any order", toml, web) as simulation:
        faults = FaultInjector(generator, get_return_probability)
        assert summarize_records(crawl_to_completion(simulation, faults)) == expected
        # No soft 404 was ever in the index.
        assert simulation.current_run.stats.removed == 0
        simulation.run_step()
        assert simulation.get_host("http://h").deferred_event_count == 0


def test_a_new_error_page_is_recognised_by_the_recrawl_that_first_fetches_it(tmp_path):
    web = {ROOT: ("The front page", ["/kept", "/gone"])}
    web |= {f"{ROOT}{name}": (f"About {name} things", []) for name in ("kept", "gone")}
    with IndexedSimulation(tmp_path, CONFIG, web) as simulation:
        crawl_to_completion(simulation)
        simulation.get_host("http://h").error_page_sample = ""
        del web[f"{ROOT}gone"]
        simulation.start_crawl()
        run_steps(simulation, 10, delayed_purposes=("probe",))
        assert len(simulation.records[f"{ROOT}gone"].attempts) == 1
        simulation.advance_time(120, tick=10)
        assert simulation.records[f"{ROOT}gone"].reason == "soft_404"
        assert simulation.indexed_urls == {ROOT, f"{ROOT}kept"}
