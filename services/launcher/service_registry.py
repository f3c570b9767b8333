"""The table of services. Classes are named by import path, as each has its own heavy libraries."""

from collections.abc import Callable
from functools import partial
from pkgutil import resolve_name
from typing import Any, NamedTuple

from ..common.bus.interface import get_sink_group
from ..common.runtime.backend import Backend, Deployment
from ..common.runtime.service_loop import Service, ServiceObserver
from ..common.system.memory import set_memory_limit, tune_for_throughput
from ..frontier.state.mode import FrontierMode

# A small page can have a parse tree that fills any memory. With this limit its conversion fails.
_INDEXER_MEMORY_LIMIT_BYTES = 2_000_000_000

KeywordArguments = dict[str, Any]


class ServiceOptions(NamedTuple):
    mode: FrontierMode
    threads: int | None
    on_run_end: Callable[[], None]


class ServiceSpec(NamedTuple):
    service_class: str
    # Configures the process for the service, and returns the keyword arguments of service_class.
    prepare_service: Callable[[Deployment, ServiceOptions], KeywordArguments]
    metrics_class: str = "crawlsight.common.runtime.metrics:MetricsCollector"
    get_metrics_arguments: Callable[[Deployment], KeywordArguments] = lambda _: {}
    # Whether its metrics include the gauges that are read from the reports.
    has_report_gauges: bool = False
    # Whether the supervisor restricts each of its processes to one core.
    is_pinned_to_core: bool = False


def _prepare_frontier(_deployment: Deployment, options: ServiceOptions) -> KeywordArguments:
    return {"mode": options.mode}


def _prepare_fetcher(_deployment: Deployment, options: ServiceOptions) -> KeywordArguments:
    from ..fetcher.workers import tune_for_many_threads

    tune_for_many_threads()
    return {"threads": options.threads} if options.threads else {}


def _prepare_indexer(_deployment: Deployment, _options: ServiceOptions) -> KeywordArguments:
    set_memory_limit(_INDEXER_MEMORY_LIMIT_BYTES)
    return {}


def _prepare_reporter(deployment: Deployment, options: ServiceOptions) -> KeywordArguments:
    from ..maintenance.blob_maintenance import BlobMaintenance

    return {
        "directory": deployment.data_directory.reports_directory,
        "on_run_end": options.on_run_end,
        "create_blob_jobs": BlobMaintenance,
        "sink_groups": list_sink_groups(deployment),
    }


def _prepare_sink(name: str, deployment: Deployment, _options: ServiceOptions) -> KeywordArguments:
    from ..sinks.factory import load_sink_factory

    return {"name": name, "create_sink": load_sink_factory(name, deployment.connections)}


def list_sink_groups(deployment: Deployment) -> list[str]:
    return [get_sink_group(name) for name in deployment.connections.sink_tables]


SERVICES = {
    "frontier": ServiceSpec(
        service_class="crawlsight.frontier.service:Frontier",
        prepare_service=_prepare_frontier,
        metrics_class="crawlsight.frontier.metrics:FrontierMetricsCollector",
    ),
    "fetcher": ServiceSpec(
        service_class="crawlsight.fetcher.service:Fetcher",
        prepare_service=_prepare_fetcher,
        metrics_class="crawlsight.fetcher.metrics:FetcherMetrics",
        is_pinned_to_core=True,
    ),
    "indexer": ServiceSpec(
        service_class="crawlsight.indexer.service:Indexer",
        prepare_service=_prepare_indexer,
    ),
    "reporter": ServiceSpec(
        service_class="crawlsight.reporter.service:Reporter",
        prepare_service=_prepare_reporter,
        metrics_class="crawlsight.reporter.metrics:ReporterMetricsCollector",
        get_metrics_arguments=lambda deployment: {"sink_groups": list_sink_groups(deployment)},
        has_report_gauges=True,
    ),
}


def get_service_spec(name: str) -> ServiceSpec:
    """Any `name` that is not in SERVICES is that of a sink."""
    if name in SERVICES:
        return SERVICES[name]
    return ServiceSpec("crawlsight.sinks.runner:SinkRunner", partial(_prepare_sink, name))


def list_enabled_services(deployment: Deployment) -> list[str]:
    return [*SERVICES, *deployment.connections.sink_tables]


def create_service_factory(
    name: str,
    deployment: Deployment,
    *,
    mode: FrontierMode = FrontierMode.SERVE,
    threads: int | None = None,
    on_run_end: Callable[[], None] = lambda: None,
) -> Callable[[Backend], Service]:
    """Imports only the service `name`, and configures this process for it."""
    spec = get_service_spec(name)
    tune_for_throughput()
    service_class: Callable[..., Service] = resolve_name(spec.service_class)
    arguments = spec.prepare_service(deployment, ServiceOptions(mode, threads, on_run_end))
    return partial(service_class, **arguments)


def create_metrics_collector(name: str, deployment: Deployment) -> ServiceObserver:
    spec = get_service_spec(name)
    metrics_class: Callable[..., ServiceObserver] = resolve_name(spec.metrics_class)
    return metrics_class(name, **spec.get_metrics_arguments(deployment))
