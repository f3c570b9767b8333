"""Serves the console on a socket."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from socket import socket

import uvicorn

from ..api.console_client import ConsoleClient
from ..common.runtime.backend import Deployment
from ..common.runtime.monitor import Monitor
from .app import create_app
from .authentication import Authenticator

_SHUTDOWN_TIMEOUT_SECONDS = 2


@contextmanager
def serve_in_background(
    deployment: Deployment, listener: socket, authenticator: Authenticator, monitor: Monitor
) -> Iterator[None]:
    with ConsoleClient.from_deployment(deployment) as client:
        config = uvicorn.Config(
            create_app(client, authenticator, monitor),
            log_config=None,
            # An access log would record the sign-in link's token.
            access_log=False,
            lifespan="off",
            timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT_SECONDS,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            yield
        finally:
            server.should_exit = True
            thread.join(_SHUTDOWN_TIMEOUT_SECONDS + 1)
