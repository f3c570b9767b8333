"""The console's socket."""

import socket

from ..common.errors import CrawlsightError
from .authentication import read_configured_tokens


def open_listener(host: str, port: int) -> socket.socket:
    """Refuses a host outside loopback, unless a token is configured."""
    read_configured_tokens(host)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise CrawlsightError(f"Could not listen on {host}:{port}: {error.strerror}") from None
    # Accepted connections inherit TCP_NODELAY. Without it, each small response waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def get_listener_url(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    url_host = f"[{host}]" if ":" in host else host
    return f"http://{url_host}:{port}/"
