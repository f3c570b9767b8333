import socket
import threading

import pytest

from tests.support.certificates import create_pki


@pytest.fixture
def pki(tmp_path):
    return create_pki(tmp_path)


@pytest.fixture
def stub_dns(monkeypatch):
    """Names in .test resolve to 127.0.0.1, but hang*.test not until the test ends."""
    get_real_addresses, test_ended, names = socket.getaddrinfo, threading.Event(), []

    def get_addresses(host, *args, **options):
        names.append(host)
        if host.startswith("hang"):
            test_ended.wait()
        if not host.endswith(".test") and not host.startswith("127."):
            raise socket.gaierror("unknown name")
        return get_real_addresses("127.0.0.1" if host.endswith(".test") else host, *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", get_addresses)
    yield names
    test_ended.set()
