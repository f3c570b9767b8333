"""A loopback TCP proxy that refuses connections until `start_listening` is called."""

import socket
import threading
from contextlib import suppress


class TcpProxy:
    def __init__(self, target_port):
        self._target_address = "127.0.0.1", target_port
        # Bound, to reserve the port, but not listening.
        self._socket = socket.socket()
        self._socket.bind(("127.0.0.1", 0))
        self.port = self._socket.getsockname()[1]

    def start_listening(self):
        self._socket.listen()
        threading.Thread(target=self._accept_connections, daemon=True).start()

    def _accept_connections(self):
        with suppress(OSError):
            while True:
                client, _ = self._socket.accept()
                upstream = socket.create_connection(self._target_address)
                for sockets in ((client, upstream), (upstream, client)):
                    threading.Thread(target=_forward_bytes, args=sockets, daemon=True).start()

    def close(self):
        with self._socket, suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)


def _forward_bytes(source, target):
    with source, suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
        target.shutdown(socket.SHUT_RDWR)
