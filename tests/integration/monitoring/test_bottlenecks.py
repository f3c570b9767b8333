"""Makes each pipeline stage the bottleneck in turn, with real services that run on threads."""

import threading
import time
from contextlib import ExitStack, closing, suppress

from crawlsight.admin import rule_versions
from crawlsight.admin.coordinator_client import publish_command
from crawlsight.cli import render_status
from crawlsight.common.model.commands import Command
from crawlsight.common.runtime.backend import Deployment
from crawlsight.common.runtime.monitor import Monitor
from crawlsight.common.runtime.service_loop import run_service
from crawlsight.config import loader
from crawlsight.console.authentication import Authenticator
from crawlsight.console.server import serve_in_background
from crawlsight.console.sockets import get_listener_url, open_listener
from crawlsight.fetcher.service import Fetcher
from crawlsight.frontier.service import Frontier
from crawlsight.indexer.service import Indexer
from crawlsight.reporter.projection.snapshot import NoReportsError, ProjectionSnapshot
from crawlsight.reporter.reports.status import get_status
from crawlsight.reporter.service import Reporter
from tests.support.cli import wait_until
from tests.support.monitoring import send_get_request, serve_large_site
from tests.support.prerequisites import thorough_on_cluster


class GrowingDelay:
    """A delay that doubles every 5 s, so its stage becomes the slowest even on a busy machine."""

    def __init__(self, base_seconds=0.0):
        self._base_seconds = base_seconds
        self._initial_seconds = 0.0
        self._started_at = 0.0

    def set_delay(self, initial_seconds):
        self._initial_seconds = initial_seconds
        self._started_at = time.monotonic()

    def sleep_for_delay(self):
        doublings = min((time.monotonic() - self._started_at) / 5, 10)
        time.sleep(self._base_seconds + min(self._initial_seconds * 2**doublings, 12))

    def patch_method(self, target, method_name):
        original_method = getattr(target, method_name)

        def call_after_delay(*args):
            self.sleep_for_delay()
            return original_method(*args)

        setattr(target, method_name, call_after_delay)
        return target


@thorough_on_cluster
def test_status_names_each_bottleneck(any_cli, serve_site):
    site_delay, indexer_delay, store_delay = GrowingDelay(0.1), GrowingDelay(), GrowingDelay()
    cli = any_cli
    site = serve_large_site(serve_site, site_delay.sleep_for_delay)
    cli.write_config(f'start_urls = ["{site / ""}"]\nhost_load = 4')
    configuration = loader.load_configuration(cli.working_directory / "crawlsight.toml")
    deployment = Deployment(cli.data_directory, configuration.connections)
    stop_event = threading.Event()
    # Simulates the fetcher's thread count, which cannot change while it runs.
    free_threads = threading.Semaphore(1)

    def create_fetcher(backend):
        fetcher = Fetcher(backend)
        run_job = fetcher._run_job

        def run_job_on_free_thread(*args):
            with free_threads:
                run_job(*args)

        fetcher._run_job = run_job_on_free_thread
        return fetcher

    def create_frontier(backend):
        store_delay.patch_method(backend.store, "save_step")
        return Frontier(backend)

    service_factories = [
        create_frontier,
        create_fetcher,
        lambda backend: indexer_delay.patch_method(Indexer(backend), "_process_response_batch"),
        lambda backend: Reporter(backend, cli.data_directory.reports_directory),
    ]

    def read_status():
        with suppress(NoReportsError), closing(ProjectionSnapshot(cli.data_directory)) as snapshot:
            return get_status(snapshot)

    def wait_for_bottleneck(bottleneck):
        def read_matching_status():
            status = read_status()
            return status and status.limited_by == bottleneck and status

        return wait_until(read_matching_status, 120)

    with ExitStack() as resources:
        resources.enter_context(cli.data_directory.hold_lock())
        backend = resources.enter_context(deployment.open_backend(create=True))
        assert rule_versions.save_rules(
            backend.store, None, rule_versions.propose_rules(None, configuration.settings)
        )
        publish_command(backend, Command(action="serve"))
        for create_service in service_factories:
            arguments = create_service, deployment, stop_event.is_set
            thread = threading.Thread(target=run_service, args=arguments, kwargs={"retry": True})
            thread.start()
            resources.callback(thread.join)
        resources.callback(stop_event.set)
        for delay in (site_delay, indexer_delay, store_delay):
            resources.callback(delay.set_delay, 0)
        listener = resources.enter_context(open_listener("127.0.0.1", 0))
        authenticator = Authenticator.load_tokens("127.0.0.1", cli.data_directory)
        resources.enter_context(
            serve_in_background(deployment, listener, authenticator, Monitor([], tuple))
        )

        wait_until(lambda: len(site.requested_paths) > 2, 180)
        site_delay.set_delay(0.1)
        assert "Limited by fetchers" in render_status.format_status(wait_for_bottleneck("fetchers"))
        free_threads.release(3)
        wait_until(
            lambda: "Limited by host_load" in send_get_request(get_listener_url(listener)).text, 120
        )
        site_delay.set_delay(0)
        indexer_delay.set_delay(0.2)
        wait_for_bottleneck("indexers")
        indexer_delay.set_delay(0)
        store_delay.set_delay(1)
        wait_for_bottleneck("store")
        store_delay.set_delay(0)
        publish_command(backend, Command(action="pause"))
        assert wait_for_bottleneck(None).state == "paused"
