"""Byte streams over TCP and TLS, on which every wait obeys the current fetch's deadline."""

import errno
import math
import os
import select
import socket
import ssl
import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import Protocol

RECEIVE_BYTES = 64 * 1024
_TLS_RECORD_BYTES = 16 * 1024

# `FetchContext.get_wait_seconds` of the current fetch. A pooled stream outlives its first fetch.
current_wait_limit: ContextVar[Callable[[], float]] = ContextVar("current_wait_limit")


class Stream(Protocol):
    def receive_bytes(self, max_size: int = ...) -> bytes:
        """Returns b"" when the peer has closed the stream."""

    def send_bytes(self, data: bytes) -> None: ...

    def has_input(self) -> bool:
        """Whether data or the end of the stream has arrived. Does not block."""

    def close(self) -> None: ...


class TcpStream:
    def __init__(self, address: str, port: int, timeout: float) -> None:
        """Connects to `address`, which is numeric."""
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        self._socket = socket.socket(family, socket.SOCK_STREAM)
        self._poller = select.poll()
        try:
            self._socket.setblocking(False)
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            code = self._socket.connect_ex((address, port))
            if code == errno.EINPROGRESS:
                self._wait_for_event(select.POLLOUT, time.monotonic() + timeout)
                code = self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
            if code:
                raise OSError(code, os.strerror(code))
        except BaseException:
            self.close()
            raise

    def receive_bytes(self, max_size: int = RECEIVE_BYTES) -> bytes:
        while True:
            self._wait_for_event(select.POLLIN)
            try:
                return self._socket.recv(max_size)
            except BlockingIOError:
                continue

    def send_bytes(self, data: bytes) -> None:
        while data:
            try:
                data = data[self._socket.send(data) :]
            except BlockingIOError:
                self._wait_for_event(select.POLLOUT)

    def has_input(self) -> bool:
        self._poller.register(self._socket, select.POLLIN)
        return bool(self._poller.poll(0))

    def close(self) -> None:
        self._socket.close()

    def _wait_for_event(self, event: int, expires_at: float = math.inf) -> None:
        get_wait_seconds = current_wait_limit.get()
        self._poller.register(self._socket, event)
        while (remaining_seconds := expires_at - time.monotonic()) > 0:
            if self._poller.poll(min(get_wait_seconds(), remaining_seconds) * 1000):
                return
        raise TimeoutError


class TlsStream:
    """Runs over any stream, and so also inside the TLS of an https proxy."""

    def __init__(self, inner: Stream, tls_context: ssl.SSLContext, server_name: str) -> None:
        self._inner = inner
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._is_closed_by_peer = False
        self.session = tls_context.wrap_bio(self._incoming, self._outgoing, False, server_name)
        while not self._advance_handshake():
            if not self._receive_records():
                self._incoming.write_eof()

    def receive_bytes(self, max_size: int = RECEIVE_BYTES) -> bytes:
        data = b""
        while not data and not self._is_closed_by_peer:
            if not self._incoming.pending and not self._receive_records():
                break
            data = self._decrypt_records()
        return data

    def send_bytes(self, data: bytes) -> None:
        self.session.write(data)
        self._send_records()

    def has_input(self) -> bool:
        return self._is_closed_by_peer or bool(self._incoming.pending) or self._inner.has_input()

    def close(self) -> None:
        self._inner.close()

    def _advance_handshake(self) -> bool:
        try:
            self.session.do_handshake()
        except ssl.SSLWantReadError:
            self._send_records()
            return False
        self._send_records()
        return True

    def _decrypt_records(self) -> bytes:
        records = []
        with suppress(ssl.SSLWantReadError):
            while self._incoming.pending and not self._is_closed_by_peer:
                records.append(self.session.read(_TLS_RECORD_BYTES))
                self._is_closed_by_peer = not records[-1]
        # A renegotiation or a key update needs a reply.
        self._send_records()
        return b"".join(records)

    def _receive_records(self) -> int:
        # A MemoryBIO never shrinks, so this size is also what an idle connection keeps.
        return self._incoming.write(self._inner.receive_bytes(2 * _TLS_RECORD_BYTES))

    def _send_records(self) -> None:
        if self._outgoing.pending:
            self._inner.send_bytes(self._outgoing.read())
