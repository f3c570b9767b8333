"""HTTP/2 against nginx."""

import random
import subprocess

import pytest

from benchmarks.doc_sites import find_free_port
from tests.support.cli import get_reasons, wait_until
from tests.support.fetching import Session
from tests.support.prerequisites import require_programs
from tests.support.site import build_page

NGINX_CONFIGURATION = """
daemon off; master_process off; pid {directory}/pid; error_log {directory}/error.log;
events {{}}
http {{
    client_body_temp_path {directory}; proxy_temp_path {directory}; fastcgi_temp_path {directory};
    uwsgi_temp_path {directory}; scgi_temp_path {directory};
    log_format plain '$server_protocol $connection $status $request_uri';
    access_log {directory}/access.log plain;
    default_type text/html; gzip on; keepalive_requests 5;
    server {{
        listen 127.0.0.1:{port} ssl http2; root {directory}/www;
        ssl_certificate {server_file}; ssl_certificate_key {server_file};
        location /large {{ gzip off; }}
    }}
}}
"""


@pytest.fixture
def nginx_origin(tmp_path, pki):
    require_programs("nginx")
    (tmp_path / "www").mkdir()
    port, path = find_free_port(), tmp_path / "nginx.conf"
    options = {"directory": tmp_path, "port": port, "server_file": pki.server_file}
    path.write_text(NGINX_CONFIGURATION.format(**options))
    with subprocess.Popen(["nginx", "-e", "stderr", "-c", path]) as nginx:
        try:
            wait_until((tmp_path / "pid").exists, 30)
            yield f"https://127.0.0.1:{port}"
        finally:
            nginx.terminate()


def test_a_crawl_of_nginx_uses_http2_and_requests_each_page_once(cli, nginx_origin, pki, tmp_path):
    names = [f"{n}.html" for n in range(40)]
    for name in names:
        (tmp_path / "www" / name).write_text(build_page(f"text of page{name} " * 50))
    (tmp_path / "www/index.html").write_text(build_page("front", *names))
    cli.write_config(f'ca_file = "{pki.ca_file}"')
    cli.run_command("crawl", f"{nginx_origin}/")
    assert list(get_reasons(cli.read_records()).values()) == ["indexed"] * 41
    assert cli.search_urls("page7.html") == [f"{nginx_origin}/7.html"]
    log_lines = [line.split() for line in (tmp_path / "access.log").read_text().splitlines()]
    protocols, connection_numbers, _, paths = zip(*log_lines, strict=True)
    assert set(protocols) == {"HTTP/2.0"} and len(paths) == len(set(paths))
    # nginx sends GOAWAY with every fifth response.
    assert len(paths) / 5 <= len(set(connection_numbers)) < len(paths) / 2


def test_large_conditional_and_oversized_responses_from_nginx(nginx_origin, pki, tmp_path):
    expected = random.Random(1).randbytes(3_000_000)
    (tmp_path / "www/large").write_bytes(expected)
    (tmp_path / "www/larger").write_bytes(expected * 2)
    session = Session(ca_file=pki.ca_file, max_download_size=4_000_000)
    assert session.fetch_reason(f"{nginx_origin}/larger") == "too_large"
    assert session.fetch_body(f"{nginx_origin}/large") == expected
    etag = session.fetch_response(f"{nginx_origin}/large").headers["etag"]
    assert session.fetch_response(f"{nginx_origin}/large", etag=etag).attempt.http_status == 304
    assert session.fetch_response(f"{nginx_origin}/none").attempt.detail == "HTTP 404 Not Found"
