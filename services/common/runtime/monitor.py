"""A process's metrics, liveness and readiness, and the HTTP server that `run` exposes them on."""

import socket
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from http import HTTPStatus
from io import StringIO
from typing import Any, NamedTuple
from wsgiref.simple_server import WSGIRequestHandler
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from prometheus_client import CollectorRegistry, generate_latest, make_wsgi_app
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4, ThreadingWSGIServer
from prometheus_client.metrics_core import Metric

from ..errors import CrawlsightError
from .metrics import CONNECTED_METRIC, HEARTBEAT_METRIC

# Equal to Kafka's max_poll_interval_ms. Every wait for an unavailable server is much shorter.
_LIVENESS_TIMEOUT_SECONDS = 1800.0
_READINESS_TIMEOUT_SECONDS = 30.0

MetricSource = Callable[[], Iterable[Metric]]


class MonitorResponse(NamedTuple):
    body: bytes
    status: int = 200
    media_type: str = CONTENT_TYPE_PLAIN_0_0_4


class Monitor(CollectorRegistry):
    def __init__(
        self,
        service_names: Sequence[str],
        collect_recorded: MetricSource,
        collect_derived: MetricSource = tuple,
    ) -> None:
        """`collect_recorded` returns the services' metrics. `collect_derived` runs per scrape."""
        super().__init__()
        self._service_names = service_names
        self._collect_recorded = collect_recorded
        self._collect_derived = collect_derived

    def collect(self) -> Iterable[Metric]:
        return [*self._collect_recorded(), *self._collect_derived()]

    def render_metrics(self) -> MonitorResponse:
        return MonitorResponse(generate_latest(self))

    def check_liveness(self) -> MonitorResponse:
        """A dead worker has no heartbeat series, and its supervisor restarts it."""
        heartbeats = self._read_health_gauges()[HEARTBEAT_METRIC]
        oldest_allowed = time.time() - _LIVENESS_TIMEOUT_SECONDS
        stuck_names = [name for name, heartbeat in heartbeats.items() if heartbeat < oldest_allowed]
        return _build_health_response("stuck", stuck_names)

    def check_readiness(self) -> MonitorResponse:
        gauges = self._read_health_gauges()
        oldest_allowed = time.time() - _READINESS_TIMEOUT_SECONDS
        unready_names = [
            name
            for name in self._service_names
            if not gauges[CONNECTED_METRIC].get(name)
            or gauges[HEARTBEAT_METRIC].get(name, 0.0) < oldest_allowed
        ]
        return _build_health_response("not ready", unready_names)

    def _read_health_gauges(self) -> dict[str, dict[str, float]]:
        """Returns the values by metric name, then by service name."""
        gauges: dict[str, dict[str, float]] = {CONNECTED_METRIC: {}, HEARTBEAT_METRIC: {}}
        for metric in self._collect_recorded():
            if metric.name in gauges:
                for sample in metric.samples:
                    gauges[metric.name][sample.labels["service"]] = sample.value
        return gauges


def _build_health_response(problem: str, failing_names: list[str]) -> MonitorResponse:
    if failing_names:
        return MonitorResponse(f"{problem}: {', '.join(failing_names)}\n".encode(), 503)
    return MonitorResponse(b"ok\n")


def _route_request(
    monitor: Monitor,
    metrics_app: WSGIApplication,
    environ: WSGIEnvironment,
    start_response: StartResponse,
) -> Iterable[bytes]:
    match environ["PATH_INFO"]:
        case "/metrics":
            return metrics_app(environ, start_response)
        case "/healthz":
            response = monitor.check_liveness()
        case "/readyz":
            response = monitor.check_readiness()
        case _:
            response = MonitorResponse(b"try /metrics, /healthz, /readyz\n", 404)
    status_line = f"{response.status} {HTTPStatus(response.status).phrase}"
    start_response(status_line, [("Content-Type", response.media_type)])
    return [response.body]


class _RequestHandler(WSGIRequestHandler):
    """Writes nothing to standard error, which carries the JSON log."""

    timeout = 30

    def log_message(self, *_: Any) -> None:
        pass

    def get_stderr(self) -> StringIO:
        return StringIO()


class _MonitorServer(ThreadingWSGIServer):
    """prometheus-client's start_http_server has no other routes and no socket timeout."""

    def __init__(self, host: str, port: int) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), _RequestHandler)

    def handle_error(self, *_: Any) -> None:
        """Logs nothing: Prometheus reports a failed scrape as its target being down."""


def start_monitor_server(monitor: Monitor, host: str, port: int) -> int:
    """Serves on a daemon thread until the process exits. Returns the bound port."""
    try:
        server = _MonitorServer(host, port)
    except OSError as error:
        raise CrawlsightError(
            f"Could not serve metrics on {host}:{port}: {error.strerror}"
        ) from None
    server.set_app(partial(_route_request, monitor, make_wsgi_app(monitor)))
    threading.Thread(target=server.serve_forever, args=[None], daemon=True).start()
    return server.server_port
