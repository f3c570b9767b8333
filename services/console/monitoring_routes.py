"""The routes for Prometheus and for health checks."""

from collections.abc import Callable

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from ..common.runtime.monitor import Monitor, MonitorResponse
from .authorization import AccessLevel, Endpoint


def list_monitoring_endpoints(monitor: Monitor) -> list[Endpoint]:
    """The health checks reveal nothing about the crawl, and their callers have no token."""
    return [
        _create_endpoint("/metrics", AccessLevel.VIEW, monitor.render_metrics),
        _create_endpoint("/healthz", AccessLevel.PUBLIC, monitor.check_liveness),
        _create_endpoint("/readyz", AccessLevel.PUBLIC, monitor.check_readiness),
    ]


def _create_endpoint(
    path: str, level: AccessLevel, get_response: Callable[[], MonitorResponse]
) -> Endpoint:
    async def handle_request(request: Request) -> Response:
        response = await run_in_threadpool(get_response)
        return Response(response.body, response.status, media_type=response.media_type)

    return Endpoint(path, "GET", level, handle_request)
