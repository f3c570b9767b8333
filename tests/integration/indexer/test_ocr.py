"""Scanned PDFs are read by OCR after the other pages, once, and from the stored response."""

import os
import signal
import subprocess
from contextlib import closing

import pytest

from crawlsight.common.runtime.backend import Deployment
from crawlsight.common.settings.connections import ConnectionSettings
from crawlsight.common.store.serialization import decompress_blob
from crawlsight.extraction.ocr_support import INSTALL_COMMAND, is_ocr_installed
from crawlsight.reporter.projection.snapshot import NoReportsError, ProjectionSnapshot
from tests.support.cli import wait_until
from tests.support.documents import build_zip
from tests.support.prerequisites import require_prerequisite
from tests.support.scans import build_scanned_pdf
from tests.support.site import MockResponse, build_page


@pytest.fixture(autouse=True)
def require_ocr():
    require_prerequisite(is_ocr_installed(), "tesserocr and tesseract-ocr-eng")


def build_scan_response(*page_texts, **options):
    return MockResponse(build_scanned_pdf(*page_texts, **options), content_type="application/pdf")


def remove_language_files(cli):
    cli.env["TESSDATA_PREFIX"] = str(cli.working_directory)


def count_pending_scans(cli):
    try:
        with closing(ProjectionSnapshot(cli.data_directory)) as snapshot:
            return snapshot.crawl_state.pending_ocr_count
    except NoReportsError:
        return 0


def test_scans_are_read_before_crawl_returns_and_only_once(any_cli, serve_site):
    archive = build_zip({"inner.pdf": build_scanned_pdf("Lighthouse keeper journal")})
    routes = {
        "/scan.pdf": build_scan_response("Quarterly harbour report"),
        "/mixed.pdf": build_scan_response("Signed turbine contract", cover_text="Cover letter"),
        "/scans.zip": MockResponse(archive, content_type="application/zip"),
    }
    site = serve_site(routes).add_home_page()
    records = any_cli.crawl_site(site)
    assert (records["/scan.pdf"]["reason"], records["/scan.pdf"]["detail"]) == ("indexed", None)
    assert any_cli.search_urls("harbour", site) == ["/scan.pdf"]
    assert any_cli.search_urls("turbine", site) == ["/mixed.pdf"]
    assert any_cli.search_urls("letter", site) == ["/mixed.pdf"]
    assert any_cli.search_urls("lighthouse", site) == ["/scans.zip!/inner.pdf"]

    # Without OCR, only the stored text can keep these indexed.
    remove_language_files(any_cli)
    records = any_cli.crawl_site(site)
    assert {record["change"] for record in records.values()} == {"unchanged"}
    assert any_cli.search_urls("harbour", site) == ["/scan.pdf"]
    assert any_cli.search_urls("lighthouse", site) == ["/scans.zip!/inner.pdf"]


def test_why_names_the_extra_and_installing_it_needs_no_fetch(cli, serve_site):
    routes = {
        "/scan.pdf": build_scan_response("Quarterly harbour report"),
        "/mixed.pdf": build_scan_response("Signed turbine contract", cover_text="Cover letter"),
    }
    site = serve_site(routes).add_home_page()
    remove_language_files(cli)
    records = cli.crawl_site(site)
    assert [records[path]["reason"] for path in ("/scan.pdf", "/mixed.pdf")] == [
        "no_text",
        "indexed",
    ]
    for path in "/scan.pdf", "/mixed.pdf":
        assert INSTALL_COMMAND in records[path]["detail"]
        assert INSTALL_COMMAND in " ".join(cli.run_command("why", site / path).stdout.split())

    del cli.env["TESSDATA_PREFIX"]
    request_count = len(site.request_log)
    cli.write_config("")
    cli.run_command("apply")
    assert cli.search_urls("harbour", site) == ["/scan.pdf"]
    assert len(site.request_log) == request_count

    cli.run_command("purge", "--prefix", site / "scan.pdf", "--yes")
    with Deployment(cli.data_directory, ConnectionSettings()).open_backend() as (_, store):
        blobs = [blob for keys in store.scan_blobs() for blob in store.get_blobs(keys).values()]
    contents = b"".join(decompress_blob(blob) for blob in blobs if not blob.startswith(b"\x89PNG"))
    assert b"turbine" in contents
    assert b"harbour" not in contents


def find_recognizer_pid(session_id):
    command = ["ps", "-ww", "-o", "pid=,ni=,args=", "-s", str(session_id)]
    lines = subprocess.run(command, capture_output=True, text=True).stdout.splitlines()
    pids = (line.split()[0] for line in lines if "ocr.recognizer" in line and " 19 " in line)
    return int(next(pids, 0))


def test_other_pages_are_indexed_during_ocr_and_a_kill_loses_no_scan(cli, serve_site):
    site = serve_site({"/scan.pdf": build_scan_response(*["Quarterly harbour report"] * 3)})
    site.add_home_page()
    server = cli.start_command("serve", site / "", "--listen", "127.0.0.1:0")
    # A stopped process stands for a scan of any length.
    recognizer_pid = wait_until(lambda: find_recognizer_pid(server.pid))
    os.kill(recognizer_pid, signal.SIGSTOP)
    try:
        wait_until(lambda: count_pending_scans(cli))
        site.routes["/late"] = build_page("latecomer")
        cli.run_command("recrawl", site / "late")
        wait_until(lambda: cli.search_urls("latecomer", site))
        assert cli.get_json_row("status")["pending_ocr"] == 1
        assert "waits for OCR" in cli.read_records(site)["/scan.pdf"]["detail"]
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        os.kill(recognizer_pid, signal.SIGKILL)
    server.communicate()

    cli.write_config("")
    cli.run_command("apply")
    assert cli.search_urls("harbour", site) == ["/scan.pdf"]
    assert site.requested_paths.count("/scan.pdf") == 1


def test_a_crash_of_ocr_is_reported_and_new_rules_retry_it(cli, serve_site):
    site = serve_site({"/scan.pdf": build_scan_response(*["Quarterly harbour report"] * 5)})
    site.add_home_page()
    crawl = cli.start_command("crawl", site / "")
    os.kill(wait_until(lambda: find_recognizer_pid(crawl.pid)), signal.SIGKILL)
    assert crawl.wait() == 0
    assert "OCR failed: it crashed" in cli.read_records(site)["/scan.pdf"]["detail"]

    cli.write_config('conversion_memory = "3GB"')
    cli.run_command("apply")
    assert cli.search_urls("harbour", site) == ["/scan.pdf"]


@pytest.mark.thorough
def test_a_scan_is_sent_again_if_only_its_indexer_is_killed(cli, serve_site):
    site = serve_site({"/scan.pdf": build_scan_response(*["Quarterly harbour report"] * 5)})
    site.add_home_page()
    crawl = cli.start_command("crawl", site / "")
    recognizer_pid = wait_until(lambda: find_recognizer_pid(crawl.pid))
    indexer_pid = subprocess.check_output(["ps", "-o", "ppid=", "-p", str(recognizer_pid)])
    os.kill(int(indexer_pid), signal.SIGKILL)
    assert crawl.wait() == 0
    assert cli.search_urls("harbour", site) == ["/scan.pdf"]
