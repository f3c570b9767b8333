"""Crawls that test the fetcher through the command."""

import resource

from tests.support.cli import get_reasons
from tests.support.fetching import send_after_interim
from tests.support.site import MockResponse, build_page


def test_a_crawl_within_a_low_limit_on_open_files(cli, serve_site):
    site = serve_site(
        {f"/{n}": MockResponse(build_page(f"word{n}"), delay=0.2) for n in range(200)}
    ).add_home_page()
    cli.write_config("host_load = 200")

    def lower_file_limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 100))

    process = cli.start_command("crawl", site / "", preexec_fn=lower_file_limit)
    assert "file descriptors" not in process.communicate()[1]
    assert list(get_reasons(cli.read_records()).values()) == ["indexed"] * 201
    assert len(site.requested_paths) == 201


HANGING_DNS_HOOK = """
import socket, time
socket.getaddrinfo = lambda *args, **options: time.sleep(3600)
"""


def test_a_crawl_ends_although_a_lookup_outlasts_the_lease(cli):
    (cli.working_directory / "sitecustomize.py").write_text(HANGING_DNS_HOOK)
    cli.env["PYTHONPATH"] = str(cli.working_directory)
    cli.write_config("timeout = 0.5")
    cli.run_command("crawl", "http://hang.test/", expected_status=1)
    assert cli.read_records()["http://hang.test/"]["reason"] == "dns"


def test_a_crawl_indexes_each_page_under_its_own_url_after_early_hints(cli, serve_site):
    hints = b"HTTP/1.1 103 Early Hints\r\n\r\n"
    site = serve_site(
        {f"/{n}": send_after_interim(hints, build_page(f"word{n}")) for n in range(6)}
    ).add_home_page()
    cli.crawl_site(site)
    assert [cli.search_urls(f"word{n}", site) for n in range(6)] == [[f"/{n}"] for n in range(6)]


def test_each_crawler_sends_its_own_headers(cli, serve_site):
    def handle_request(request):
        return (
            build_page(request.path)
            if request.headers["Accept-Language"]
            else MockResponse(status=500)
        )

    sites = [serve_site({"/": handle_request}) for _ in range(3)]
    cli.write_config(f"""
        start_urls = ["{sites[0] / ""}"]
        request_headers = {{ accept-language = "de", X-Team = "search" }}
        [crawlers.inheriting]
        start_urls = ["{sites[1] / ""}"]
        [crawlers.plain]
        start_urls = ["{sites[2] / ""}"]
        request_headers = {{}}
    """)
    cli.run_command("crawl")
    assert list(get_reasons(cli.read_records()).values()) == ["indexed"] * 3
    expected_values = [("de", "search"), ("de", "search"), ("en, *;q=0.5", None)]
    for site, expected in zip(sites, expected_values, strict=True):
        for request in site.request_log:
            headers = {name.lower(): value for name, value in request.headers.items()}
            assert (headers["accept-language"], headers.get("x-team")) == expected
            assert headers["accept"].startswith("text/html")
