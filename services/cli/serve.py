"""`crawlsight serve`: all four services and the console, until stopped."""

import threading
from argparse import Namespace
from contextlib import closing
from functools import partial
from socket import socket

from ..api import Client
from ..common.model.commands import Command
from ..common.runtime.backend import Deployment
from ..console.authentication import Authenticator
from ..console.sockets import get_listener_url, open_listener
from ..frontier.state.mode import FrontierMode
from ..launcher.monitoring import create_workers_monitor, share_worker_metrics
from ..launcher.run_progress import has_applied_request
from ..launcher.startup_rules import StartupRules
from ..launcher.supervisor import Supervisor, publish_startup_command
from .rule_changes import store_startup_rules
from .terminal import announce_console, create_stop_event, log_as_service, print_notice

_STARTUP_POLL_INTERVAL_SECONDS = 0.05
_POLL_INTERVAL_SECONDS = 0.5


@log_as_service("serve")
def serve_crawl(args: Namespace, _: Client) -> None:
    rules = StartupRules(args.data, args.config, args.urls, print_notice)
    with open_listener(*args.listen) as listener, args.data.hold_lock(), share_worker_metrics():
        authenticator = Authenticator.load_tokens(listener.getsockname()[0], args.data)
        store_startup_rules(rules.store_rules, args.yes)
        stop_event = create_stop_event()
        request_id = publish_startup_command(rules.deployment, Command(action="serve"))
        tasks = {"console": partial(_run_console, listener, authenticator)}
        with closing(Supervisor(rules.deployment, FrontierMode.SERVE, tasks)) as supervisor:
            is_ready = False
            while not stop_event.is_set():
                supervisor.restart_workers()
                if not is_ready and has_applied_request(args.data, request_id):
                    is_ready = True
                    url = get_listener_url(listener)
                    announce_console(url, authenticator.build_sign_in_url(url), args.json)
                stop_event.wait(
                    _POLL_INTERVAL_SECONDS if is_ready else _STARTUP_POLL_INTERVAL_SECONDS
                )


def _run_console(
    listener: socket,
    authenticator: Authenticator,
    deployment: Deployment,
    stop_event: threading.Event,
) -> None:
    """Runs in its own worker, so that the supervisor has no thread or open file when it forks."""
    from ..console.server import serve_in_background

    monitor = create_workers_monitor(deployment)
    with serve_in_background(deployment, listener, authenticator, monitor):
        stop_event.wait()
