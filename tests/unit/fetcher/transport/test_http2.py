"""HTTP/2 against a scripted server that uses an independent implementation."""

import socket
import threading
from contextlib import suppress

import pytest
from h2 import config, connection, events
from h2.errors import ErrorCodes
from h2.settings import SettingCodes

from tests.support.fetching import Session


class ScriptedServer:
    """Calls `handle_request(h2, stream_id)` per request. A true result closes the connection."""

    def __init__(self, tls_context):
        tls_context.set_alpn_protocols(["h2", "http/1.1"])
        self._tls_context, self._listener = tls_context, socket.create_server(("127.0.0.1", 0))
        self.url = f"https://127.0.0.1:{self._listener.getsockname()[1]}/"
        self.handle_request, self.events = None, []
        threading.Thread(target=self._accept_connections, daemon=True).start()

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def list_events(self, event_class):
        return [event for event in self.events if isinstance(event, event_class)]

    def _accept_connections(self):
        with suppress(OSError):
            while peer := self._listener.accept()[0]:
                threading.Thread(target=self._serve_connection, args=[peer], daemon=True).start()

    def _serve_connection(self, peer):
        with suppress(OSError), self._tls_context.wrap_socket(peer, server_side=True) as tls:
            if tls.selected_alpn_protocol() != "h2":
                tls.recv(65_536)
                tls.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nhttp1")
                return
            h2 = connection.H2Connection(config.H2Configuration(client_side=False))
            h2.initiate_connection()
            is_closing = False
            while not is_closing and (data := tls.recv(65_536)):
                for event in h2.receive_data(data):
                    self.events.append(event)
                    if isinstance(event, events.RequestReceived):
                        is_closing = self.handle_request(h2, event.stream_id)
                tls.sendall(h2.data_to_send())
            tls.shutdown(socket.SHUT_WR)
            while tls.recv(65_536):
                pass


@pytest.fixture
def server(pki):
    server = ScriptedServer(pki.server_context)
    yield server
    server.close()


def send_page(h2, stream_id):
    h2.send_headers(stream_id, [(":status", "200")])
    h2.send_data(stream_id, b"stream %d" % stream_id, end_stream=True)


def test_every_kind_of_frame_on_one_connection(server, pki):
    def handle_request(h2, stream_id):
        h2.ping(b"12345678")
        h2.update_settings({SettingCodes.HEADER_TABLE_SIZE: 0})
        h2.send_headers(stream_id, [(":status", "103"), ("x-robots-tag", "none")])
        many_headers = [(f"x-{n}", f"{n}~" * 100) for n in range(110)]
        h2.send_headers(stream_id, [(":status", "200"), *many_headers, ("etag", "last")])
        h2.send_data(stream_id, b"stream ", pad_length=20)
        h2.send_data(stream_id, b"")
        h2.send_data(stream_id, b"%d" % stream_id)
        h2.send_headers(stream_id, [("x-trailer", "1")], end_stream=True)

    server.handle_request, session = handle_request, Session(ca_file=pki.ca_file)
    long_etag = "e" * 40_000
    bodies = [session.fetch_body(server.url, etag=long_etag) for _ in range(3)]
    assert bodies == [b"stream 1", b"stream 3", b"stream 5"]
    headers = session.fetch_response(server.url).headers
    assert headers["etag"] == "last" and "x-robots-tag" not in headers
    first_request = dict(server.list_events(events.RequestReceived)[0].headers)
    assert first_request[b"if-none-match"] == long_etag.encode()
    assert len(server.list_events(events.PingAckReceived)) >= 3


@pytest.mark.parametrize("ending", ["reset", "close", "short"])
def test_an_incomplete_body_is_truncated(server, pki, ending):
    def handle_request(h2, stream_id):
        length_headers = [("content-length", "9")] if ending == "short" else []
        h2.send_headers(stream_id, [(":status", "200"), *length_headers])
        h2.send_data(stream_id, b"half", end_stream=ending == "short")
        if ending == "reset":
            h2.reset_stream(stream_id)
        return ending == "close"

    server.handle_request = handle_request
    assert Session(ca_file=pki.ca_file).fetch_reason(server.url) == "truncated"


def test_a_stream_without_a_response_times_out(server, pki):
    server.handle_request = lambda h2, stream_id: h2.ping(b"12345678")
    assert Session(ca_file=pki.ca_file, timeout=1).fetch_reason(server.url) == "timeout"


@pytest.mark.parametrize(
    "refuse_stream",
    [
        lambda h2, stream_id: h2.reset_stream(stream_id, ErrorCodes.REFUSED_STREAM),
        lambda h2, stream_id: h2.close_connection(last_stream_id=1),
        lambda h2, stream_id: True,
    ],
    ids=["refused", "goaway", "closed"],
)
def test_a_request_that_was_not_processed_moves_to_a_new_connection(server, pki, refuse_stream):
    server.handle_request = lambda h2, stream_id: (send_page if stream_id == 1 else refuse_stream)(
        h2, stream_id
    )
    session = Session(ca_file=pki.ca_file)
    assert [session.fetch_body(server.url) for _ in range(2)] == [b"stream 1"] * 2


def test_a_server_that_requires_http1_gets_it_from_then_on(server, pki):
    server.handle_request = lambda h2, stream_id: h2.reset_stream(
        stream_id, ErrorCodes.HTTP_1_1_REQUIRED
    )
    session = Session(ca_file=pki.ca_file)
    assert session.fetch_body(server.url) == b"http1"
    session.resources.pool.close_idle_connections(min_idle_seconds=0)
    assert session.fetch_body(server.url) == b"http1"
    assert len(server.list_events(events.RequestReceived)) == 1
