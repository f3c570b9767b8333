"""A running console, and a real browser."""

import json
import shutil
from contextlib import contextmanager

import requests
from playwright.sync_api import sync_playwright

from tests.support.prerequisites import require_programs

# With these, the browser makes no requests of its own.
BROWSER_FLAGS = "--disable-gpu --disable-quic --no-first-run --disable-background-networking"
BROWSER_FLAGS += " --disable-component-update --disable-sync"


class Console(requests.Session):
    def __init__(self, cli, command="console", *, signed_in=True):
        """With signed_in, requests carry the operator's token if the console generated one."""
        super().__init__()
        self.trust_env = False
        self._process = cli.start_command(command, "--listen", "127.0.0.1:0", "--json")
        line = self._process.stdout.readline()
        assert line, self._process.stderr.read()
        announcement = json.loads(line)
        self.url, self.sign_in_url = announcement["url"], announcement.get("sign_in_url")
        self.token = self.sign_in_url and self.sign_in_url.partition("token=")[2]
        if self.token and signed_in:
            self.headers["Authorization"] = f"Bearer {self.token}"

    def stop(self):
        self._process.terminate()
        stderr = self._process.communicate(timeout=60)[1]
        assert self._process.returncode == 0 and "Traceback" not in stderr, stderr
        return stderr

    def post_command(self, path, **fields):
        response = self.post(path, fields)
        assert response.ok, response.text
        return response.json()

    def request(self, method, path, *args, **options):
        return super().request(method, self.url + path.removeprefix("/"), *args, **options)

    def get_json(self, path, **parameters):
        response = self.get(path, params={"format": "json", **parameters})
        assert response.ok, response.text
        return response.json()


@contextmanager
def launch_chromium():
    require_programs("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=BROWSER_FLAGS.split()
        )
