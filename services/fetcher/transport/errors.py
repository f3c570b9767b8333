"""The transport's exceptions, in addition to OSError and EOFError."""


class ProtocolError(Exception):
    """The response is not valid HTTP."""


class DecodingError(Exception):
    """The body is not valid in its Content-Encoding."""


class DnsError(Exception):
    """The host name did not resolve, or not before the deadline."""


class ProxyError(Exception):
    """The proxy is unreachable, or refused the tunnel."""


class RequestNotProcessedError(ConnectionError):
    """The connection gave no response to the request, and a new connection may."""


class Http1RequiredError(RequestNotProcessedError):
    """The server asked for HTTP/1.1, or its HTTP/2 is faulty."""


class FetchCancelledError(Exception):
    """The fetch ended for a cause unrelated to its URL, which therefore stays pending."""


class ResourcesExhaustedError(FetchCancelledError):
    """The process or the system is out of file descriptors or buffers."""


class AddressBusyError(Exception):
    """The address is at `address_load`. Nothing was sent, and the lease has a queued slot."""
