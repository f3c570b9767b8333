"""The application: every route, each behind the check of its access level."""

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from ..api.console_client import ConsoleClient
from ..common.runtime.monitor import Monitor
from .authentication import Authenticator
from .authorization import Authorizer, Endpoint
from .command_routes import list_command_endpoints
from .feed_routes import FeedRoutes
from .monitoring_routes import list_monitoring_endpoints
from .report_routes import list_report_endpoints
from .responses import build_error_response
from .sign_in import list_sign_in_endpoints


def create_app(client: ConsoleClient, authenticator: Authenticator, monitor: Monitor) -> Starlette:
    authorizer = Authorizer(authenticator, client)
    routes = map(authorizer.create_route, list_endpoints(client, authenticator, monitor))
    static_files = Mount("/static", StaticFiles(packages=[(__package__ or "", "static")]))
    return Starlette(
        routes=[*routes, static_files], exception_handlers={HTTPException: build_error_response}
    )


def list_endpoints(
    client: ConsoleClient, authenticator: Authenticator, monitor: Monitor
) -> list[Endpoint]:
    """The first matching route wins, so a plug-in's report cannot replace another route."""
    return [
        *list_sign_in_endpoints(authenticator),
        *list_monitoring_endpoints(monitor),
        *FeedRoutes(client).list_endpoints(),
        *list_command_endpoints(client),
        *list_report_endpoints(client),
    ]
