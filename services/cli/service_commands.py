"""`crawlsight console` and `crawlsight run`. Each imports only what it needs."""

import logging
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from ..api import Client
from ..common.errors import UsageError
from ..common.runtime.backend import Deployment
from ..common.system.logs import configure_logging
from ..config import list_files, loader
from .terminal import announce_console, create_stop_event, log_as_service, print_notice, print_text

if TYPE_CHECKING:
    from ..common.runtime.monitor import Monitor

log = logging.getLogger(__name__)


def serve_console(args: Namespace, client: Client) -> None:
    client.run_with_reports(lambda: _serve_stored_data(args))


def _serve_stored_data(args: Namespace) -> None:
    from ..launcher.monitoring import create_reports_monitor
    from ..launcher.pending_previews import maintain_reports_until
    from ..launcher.run_progress import require_reports

    require_reports(args.data)
    configure_logging("console")
    stop_event = create_stop_event()
    connections = loader.load_configuration(args.config, with_rules=False).connections
    deployment = Deployment(args.data, connections)
    monitor = create_reports_monitor(deployment)
    with _start_console(deployment, args.listen, monitor) as (url, sign_in_url):
        announce_console(url, sign_in_url, args.json)
        maintain_reports_until(stop_event, deployment, print_notice)


def run_single_service(args: Namespace, _: Client) -> None:
    with log_as_service(args.service):
        _run_until_stopped(args, _load_cluster_deployment(args))


def _load_cluster_deployment(args: Namespace) -> Deployment:
    configuration = loader.load_configuration(args.config, list_resolver=list_files.omit_list_files)
    if not configuration.connections.is_cluster:
        raise UsageError(
            "`run` needs [kafka] and [cassandra] in the configuration. "
            "On one machine, use `crawlsight crawl` or `crawlsight serve`."
        )
    return Deployment(args.data, configuration.connections)


def _run_until_stopped(args: Namespace, deployment: Deployment) -> None:
    from ..common.runtime.service_loop import run_service
    from ..launcher.monitoring import create_service_monitor
    from ..launcher.service_registry import create_metrics_collector, create_service_factory

    if args.listen and args.service != "reporter":
        raise UsageError("Only a reporter has a console to --listen with")
    if args.threads and args.service != "fetcher":
        raise UsageError("Only a fetcher has --threads")
    stop_event = create_stop_event()
    create_service = create_service_factory(args.service, deployment, threads=args.threads)
    collector = None
    if args.metrics or args.listen:
        collector = create_metrics_collector(args.service, deployment)
        monitor = create_service_monitor(args.service, deployment)
    if args.metrics:
        from ..common.runtime.monitor import start_monitor_server

        port = start_monitor_server(monitor, *args.metrics)
        log.info("Metrics are on port %d", port, extra={"event": "listening", "port": port})
    with ExitStack() as resources:
        if args.service == "reporter":
            resources.enter_context(deployment.data_directory.hold_lock())
        if args.listen:
            _log_console(*resources.enter_context(_start_console(deployment, args.listen, monitor)))
        run_service(create_service, deployment, stop_event.is_set, retry=True, observer=collector)
    log.info("Stopped", extra={"event": "exit"})


def _log_console(url: str, sign_in_url: str | None) -> None:
    log.info("The console is at %s", url)
    # A supervisor collects a service's standard output as its log.
    if sign_in_url and sys.stdout.isatty():
        print_text(f"Sign in as its operator at {sign_in_url}")
    elif sign_in_url:
        log.info("Sign in at %slogin with the data directory's operator-token file", url)


@contextmanager
def _start_console(
    deployment: Deployment, address: tuple[str, int], monitor: Monitor
) -> Iterator[tuple[str, str | None]]:
    """Yields the console's URL, and the sign-in URL if its token is a generated one."""
    from ..console.authentication import Authenticator
    from ..console.server import serve_in_background
    from ..console.sockets import get_listener_url, open_listener

    with open_listener(*address) as listener:
        listen_host = listener.getsockname()[0]
        authenticator = Authenticator.load_tokens(listen_host, deployment.data_directory)
        with serve_in_background(deployment, listener, authenticator, monitor):
            url = get_listener_url(listener)
            yield url, authenticator.build_sign_in_url(url)
