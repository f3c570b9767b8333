"""The scope of the fetch deadline, and local failures that are not recorded against a URL."""

import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from tests.support.cli import wait_until
from tests.support.fetching import Session
from tests.support.site import MockResponse


def test_a_hanging_lookup_is_abandoned_and_not_repeated(stub_dns, serve_site):
    session, site = Session(timeout=0.3), serve_site({"/": "found"})
    assert [session.fetch_reason("http://hang.test/") for _ in range(2)] == ["dns"] * 2
    assert stub_dns == ["hang.test"]
    assert Session().fetch_body((site / "").replace("127.0.0.1", "site.test")) == b"found"


def test_a_hanging_lookup_leaves_time_for_the_proxy(stub_dns, serve_site):
    proxy = serve_site({"http://hang.test/": "relayed"})
    assert Session(proxy=proxy.origin, timeout=3).fetch_body("http://hang.test/") == b"relayed"


FETCH_SCRIPT = """
import os, resource, sys
from tests.support.fetching import Session
session = Session(timeout=2)
if sys.argv[2] == "exhausted":
    resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))
try:
    print(session.fetch_reason(sys.argv[1]))
except Exception as error:
    print(type(error).__name__)
"""


def start_fetch(url, mode):
    command = [sys.executable, "-c", FETCH_SCRIPT, url, mode]
    return subprocess.Popen(command, cwd=Path(__file__).parents[4], stdout=subprocess.PIPE)


def test_a_process_freeze_cancels_the_fetch(serve_site):
    site = serve_site({"/": MockResponse(delay=20)})
    with start_fetch(site / "", "frozen") as process:
        wait_until(lambda: site.request_log)
        process.send_signal(signal.SIGSTOP)
        threading.Timer(2.5, process.send_signal, [signal.SIGCONT]).start()
        assert process.stdout.read() == b"FetchCancelledError\n"


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_file_descriptor_exhaustion_cancels_the_fetch(serve_site, host):
    with start_fetch((serve_site() / "").replace("127.0.0.1", host), "exhausted") as process:
        assert process.stdout.read() == b"ResourcesExhaustedError\n"
