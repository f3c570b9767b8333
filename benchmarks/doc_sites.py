"""Debian's documentation packages, served by nginx on loopback. The tests crawl them too."""

import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

BUILD_DIRECTORY = Path(__file__).resolve().parents[1] / "build" / "bench"

# Maps a site's name to its Debian package and the directory that the package installs.
SITES = {
    "python": ("python3.11-doc", Path("/usr/share/doc/python3.11/html")),
    "postgresql": ("postgresql-doc-15", Path("/usr/share/doc/postgresql-doc-15/html")),
    "openjdk": ("openjdk-17-doc", Path("/usr/share/doc/openjdk-17-jre-headless/api")),
    "apache": ("apache2-doc", Path("/usr/share/doc/apache2-doc/manual")),
}
# A profile of these sites must not guide an optimisation. Only the benchmarks extract them.
HELD_OUT_SITES = {
    "cmake": ("cmake-doc", Path("usr/share/doc/cmake-data/html")),
    "eigen": ("libeigen3-doc", Path("usr/share/doc/libeigen3-dev/html")),
}
SITE_NAMES = [*SITES, *HELD_OUT_SITES]

_NGINX_CONFIG = """
daemon off; master_process off; pid {directory}/pid; error_log {directory}/error.log;
events {{}}
http {{
    include /etc/nginx/mime.types;
    default_type application/octet-stream;
    client_body_temp_path {directory}; proxy_temp_path {directory}; fastcgi_temp_path {directory};
    uwsgi_temp_path {directory}; scgi_temp_path {directory};
    log_format plain '$status $sent_http_content_type $request_uri';
    access_log {directory}/access.log plain;
    server {{ listen 127.0.0.1:{port}; root {document_root}; }}
}}
"""


class AccessLogEntry(NamedTuple):
    status: int
    content_type: str
    path: str

    @property
    def is_html_page(self) -> bool:
        # A 304 response has no Content-Type, so the path decides.
        if self.status == 304:
            return self.path.partition("?")[0].endswith((".html", "/"))
        return self.status == 200 and self.content_type == "text/html"


class DocSite(NamedTuple):
    url: str
    access_log: Path

    def drain_requests(self) -> list[AccessLogEntry]:
        """Returns the requests in `access_log`, and truncates it."""
        rows = [line.split(" ", 2) for line in self.access_log.read_text().splitlines()]
        self.access_log.write_text("")
        return [AccessLogEntry(int(status), media_type, path) for status, media_type, path in rows]

    def drain_page_paths(self) -> frozenset[str]:
        """Returns the normalized paths of the HTML pages in `access_log`, and truncates it."""
        return frozenset(
            re.sub("/+", "/", unquote(request.path)).removesuffix("index.html")
            for request in self.drain_requests()
            if request.is_html_page
        )


def find_document_root(site_name: str) -> Path:
    package, document_root = (SITES | HELD_OUT_SITES)[site_name]
    if site_name in HELD_OUT_SITES:
        document_root = _extract_package(package) / document_root
    if not document_root.is_dir():
        sys.exit(f"The {site_name} site needs {document_root}, from the Debian package {package}")
    return document_root


def _extract_package(package: str) -> Path:
    """Installing `package` would need root, and would add the programs that it documents."""
    package_directory = BUILD_DIRECTORY / package
    if package_directory.exists() or not shutil.which("apt-get"):
        return package_directory
    BUILD_DIRECTORY.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=BUILD_DIRECTORY) as temp_directory:
        command = ["apt-get", "download", "-qq", package]
        download = subprocess.run(command, cwd=temp_directory, capture_output=True, text=True)
        if download.returncode:
            sys.exit(f"Could not download {package}. Try `apt-get update`.\n{download.stderr}")
        [archive] = Path(temp_directory).glob("*.deb")
        subprocess.run(["dpkg-deb", "--extract", archive, "files"], cwd=temp_directory, check=True)
        Path(temp_directory, "files").rename(package_directory)
    return package_directory


def find_free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


@contextmanager
def serve_directory(document_root: Path, nginx_directory: Path) -> Iterator[DocSite]:
    nginx_directory.mkdir(parents=True, exist_ok=True)
    port = find_free_port()
    config_file = nginx_directory / "nginx.conf"
    config_file.write_text(
        _NGINX_CONFIG.format(directory=nginx_directory, port=port, document_root=document_root)
    )
    with subprocess.Popen(["nginx", "-e", "stderr", "-c", config_file]) as nginx:
        try:
            while not (nginx_directory / "pid").exists():
                if nginx.poll() is not None:
                    raise RuntimeError(f"nginx did not start; see {nginx_directory}/error.log")
                time.sleep(0.02)
            yield DocSite(f"http://127.0.0.1:{port}/", nginx_directory / "access.log")
        finally:
            nginx.terminate()


@contextmanager
def set_up_site(document_root: Path) -> Iterator[tuple[DocSite, Path]]:
    """Serves `document_root`. Yields the site, and a temporary working directory for crawlers."""
    with (
        tempfile.TemporaryDirectory() as temp_directory,
        serve_directory(document_root, Path(temp_directory, "nginx")) as site,
    ):
        yield site, Path(temp_directory)
