"""Previews from end to end: their statuses, the console, and their blobs."""

import os
import shutil
import signal
import time
from contextlib import closing

from crawlsight.common.runtime.backend import Deployment
from crawlsight.config import loader
from crawlsight.maintenance.blob_gc import GC_INTERVAL_SECONDS, BlobGarbageCollector
from crawlsight.reporter.projection.snapshot import NoReportsError, ProjectionSnapshot
from crawlsight.reporter.reports.cached_copies import load_preview_image
from tests.support.cli import wait_until
from tests.support.console import Console
from tests.support.documents import build_docx, build_pdf, build_zip
from tests.support.prerequisites import thorough_on_cluster
from tests.support.previews import FakeLibreOffice, decode_png, require_sandbox
from tests.support.site import MockResponse, build_page


def serve_file(body):
    return MockResponse(body, content_type="application/octet-stream")


def get_statuses(cli, site):
    try:
        records = cli.read_records(site)
    except NoReportsError:
        return {}
    return {path: row["preview_status"] for path, row in records.items() if row["preview_status"]}


def list_preview_blobs(backend):
    return [key for keys in backend.store.scan_blobs() for key in keys if "preview" in key]


@thorough_on_cluster
def test_a_preview_follows_its_file_and_never_shows_a_secured_one(any_cli, serve_site):
    cli, site = any_cli, serve_site()
    site.routes |= {
        "/plan": serve_file(build_pdf("plan")),
        "/private/pay": serve_file(build_pdf("salaries")),
        "/memo": serve_file(build_docx("memo")),
        "/all.zip": serve_file(build_zip({"inner.pdf": build_pdf("inner")})),
    }
    cli.env |= {"PATH": str(cli.working_directory), "TOKEN": "t"}
    cli.crawl_site(site.add_home_page())
    assert get_statuses(cli, site) == {
        "/plan": "ready",
        "/private/pay": "ready",
        "/memo": "not_started",
    }
    assert "LibreOffice is not installed" in cli.run_command("why", site / "memo").stdout
    console = Console(cli)

    def request_preview(path):
        return console.get("/preview", params={"url": site / path})

    first = request_preview("plan")
    assert first.headers["content-type"] == "image/png" and len(decode_png(first.content)[2]) > 10
    assert '<img src="/preview?url=' in console.get("/why", params={"url": site / "plan"}).text
    assert ",ready" in console.get("/export/csv").text
    assert [request_preview(path).status_code for path in ("private/pay", "memo", "")] == [
        200,
        404,
        404,
    ]

    # The same text, at another position.
    site.routes["/plan"] = serve_file(build_pdf("plan").replace(b"50 780 Td", b"90 380 Td"))
    cli.write_config(
        f'[[credentials]]\nurl_prefix = "{site / "private/"}"\ntype = "bearer"\ntoken_env = "TOKEN"'
    )
    cli.run_command("crawl")
    second = request_preview("plan")
    assert second.ok and second.content != first.content
    pay = console.get_json("/why", url=site / "private/pay")
    assert pay["preview_status"] == "not_started" and "secured" in pay["preview_detail"]
    assert request_preview("private/pay").status_code == 404

    connections = loader.load_configuration(cli.working_directory / "crawlsight.toml").connections
    with (
        Deployment(cli.data_directory, connections).open_backend() as backend,
        closing(ProjectionSnapshot(cli.data_directory)) as snapshot,
    ):
        assert len(list_preview_blobs(backend)) == 3
        assert load_preview_image(backend.store, snapshot.get_record(site / "private/pay")) is None
        BlobGarbageCollector(backend, lambda: time.time() + GC_INTERVAL_SECONDS).collect_garbage(30)
        assert len(list_preview_blobs(backend)) == 2
    assert request_preview("plan").content == second.content
    console.stop()


def test_pending_previews_do_not_block_the_crawl_and_survive_sigkill(cli, serve_site, tmp_path):
    require_sandbox()
    office = FakeLibreOffice(tmp_path)
    site = serve_site({"/a": serve_file(build_docx("one")), "/b": serve_file(build_docx("two"))})
    office.set_script("hang")
    # This page responds only once a conversion hangs.
    site.routes["/late"] = lambda _: (
        wait_until(lambda: office.hung_process_count) and build_page("latecomer")
    )
    cli.env["PATH"] = office.search_path
    crawl = cli.start_command("crawl", site.add_home_page() / "")
    wait_until(lambda: sorted(get_statuses(cli, site).values()) == ["converting", "pending"])
    wait_until(
        lambda: cli.search_urls("latecomer", site) == ["/late"] and office.hung_process_count
    )

    os.killpg(crawl.pid, signal.SIGKILL)
    crawl.communicate()
    wait_until(lambda: get_statuses(cli, site) == {"/a": "pending", "/b": "pending"}, 10)
    assert not office.hung_process_count
    assert not (cli.data_directory.reports_directory / "previews-scratch").exists()

    cli.write_config("preview_wait = 0")
    del site.routes["/b"]
    site.routes["/late"] = build_page("latecomer")
    assert "Previews still to make: 1" in cli.run_command("crawl", "--restart").stderr
    assert get_statuses(cli, site) == {"/a": "pending", "/b": "cancelled"}
    assert not office.hung_process_count

    office.set_script("exit 0")
    console = Console(cli)
    wait_until(lambda: get_statuses(cli, site)["/a"] == "failed")
    assert "could not open" in console.get("/why", params={"url": site / "a"}).text
    assert "no longer in the crawl" in console.get_json("/why", url=site / "b")["preview_detail"]
    console.stop()


def test_serve_resumes_blocked_previews_and_follows_rule_changes(cli, serve_site, tmp_path):
    require_sandbox()
    office = FakeLibreOffice(tmp_path)
    site = serve_site({"/a": serve_file(build_docx("one"))}).add_home_page()
    cli.env["PATH"] = str(cli.working_directory)
    assert cli.crawl_site(site)["/a"]["preview_status"] == "not_started"

    office.set_script("hang")
    cli.env["PATH"] = office.search_path
    server = Console(cli, "serve")
    wait_until(lambda: office.hung_process_count)
    cli.write_config("previews = false")
    cli.run_command("apply")
    wait_until(
        lambda: get_statuses(cli, site) == {"/a": "cancelled"} and not office.hung_process_count, 20
    )

    office.set_script("convert")
    cli.write_config("previews = true")
    cli.run_command("apply")
    wait_until(lambda: get_statuses(cli, site) == {"/a": "ready"})
    server.stop()

    # Rebuilt reports, like another replica's, find the image in the store.
    shutil.rmtree(cli.data_directory.reports_directory)
    cli.env["PATH"] = str(cli.working_directory)
    assert cli.crawl_site(site)["/a"]["preview_status"] == "ready"
