"""`purge` leaves nothing of a prefix in the reports, the store or the data directory's files."""

import os
import pty
import random
import signal
import string
from contextlib import closing, suppress

from crawlsight.common.bus.routing import publish_events
from crawlsight.common.model.changes import Changes, create_change
from crawlsight.common.runtime.backend import Deployment
from crawlsight.common.store.interface import Table
from crawlsight.common.store.serialization import decompress_blob
from crawlsight.common.store.shared_rows import load_crawl_state
from crawlsight.config import loader
from crawlsight.reporter.projection.snapshot import ProjectionSnapshot
from tests.support import documents, feeds
from tests.support.cli import wait_until
from tests.support.console import Console
from tests.support.prerequisites import thorough_on_cluster
from tests.support.site import MockResponse, build_page

MARKER = "qzxjvwmarker"


def open_backend(cli):
    config_path = cli.working_directory / "crawlsight.toml"
    connections, _ = loader.load_configuration(config_path if config_path.exists() else None)
    return Deployment(cli.data_directory, connections).open_backend()


def find_marker_files(cli):
    paths = [path for path in cli.data_directory.path.rglob("*") if path.is_file()]
    file_names = []
    for path in paths:
        # A running reporter deletes its temporary files.
        with suppress(FileNotFoundError):
            if MARKER.encode() in path.read_bytes():
                file_names.append(path.name)
    return file_names


def find_marker_keys(cli):
    """Returns the keys of the previews, and of the rows and blobs that contain the marker."""
    with open_backend(cli) as (_, store):
        rows = [row for table in Table for rows in store.scan_rows(table) for row in rows.items()]
        blobs = store.get_blobs([key for keys in store.scan_blobs() for key in keys])
    return [key for key, value in rows if MARKER in value] + [
        key
        for key, blob in blobs.items()
        if key.endswith("-preview") or MARKER.encode() in decompress_blob(blob)
    ]


def build_secret_page(version):
    return build_page(f"{MARKER} version {version}", title=f"{MARKER} title")


def feed_secret_document(cli, site, version):
    record = feeds.create_feed_record(
        site / "hr/fed", f"{MARKER} {version}", meta={"tag": MARKER + version}
    )
    (cli.working_directory / "feed.xml").write_text(feeds.create_feed(record))
    cli.run_command("feed", "feed.xml")


def test_purge_deletes_every_version_and_nothing_else(any_cli, serve_site):
    cli = any_cli
    # Too large for an event even when compressed, and not a valid PDF.
    noise = "".join(random.Random(0).choices(string.ascii_letters, k=900_000))
    routes = {
        "/hr/pay": build_secret_page(1),
        "/hr/pay.pdf": MockResponse(
            documents.build_pdf(f"{MARKER} report"), content_type="application/pdf"
        ),
        "/hr/damaged.pdf": MockResponse(
            f"%PDF-1.4 {MARKER} {noise}", content_type="application/pdf"
        ),
        "/hr/files.zip": MockResponse(
            documents.build_zip({"a.txt": MARKER.encode()}), content_type=None
        ),
        "/hr/notice": build_page("harbour notice"),
        "/public/notice": build_page("harbour notice"),
        "/hr-news": build_page("harbour news"),
    }
    site = serve_site(routes).add_home_page()
    assert cli.crawl_site(site)["/hr/pay.pdf"]["preview_status"] == "ready"
    site.routes["/hr/pay"] = build_secret_page(2)
    cli.crawl_site(site)
    for version in "12":
        feed_secret_document(cli, site, version)
    assert find_marker_keys(cli)
    assert find_marker_files(cli)

    preview = cli.run_command("purge", "--prefix", site / "hr/", expected_status=1)
    assert "7 URLs (5 indexed)" in preview.stderr
    assert site / "hr/pay" in preview.stderr
    assert len(cli.search_urls(MARKER)) == 4

    member_prefix = site / "hr/files.zip!/"
    failure = cli.run_command("purge", "--prefix", member_prefix, expected_status=2)
    assert "inside an archive" in failure.stderr

    result = cli.get_json_row("purge", "--prefix", f"{site.host}/hr/", "--yes")
    assert (result["urls"], result["complete"]) == (7, True)
    assert find_marker_keys(cli) == find_marker_files(cli) == cli.search_urls(MARKER) == []
    assert cli.read_records(site).keys() == {"/", "/public/notice", "/hr-news"}
    assert cli.search_urls("harbour", site) == ["/hr-news", "/public/notice"]
    assert [cli.get_json_row("status")[name] for name in ("found", "indexed")] == [3, 3]

    cli.run_command("crawl", "--restart")
    assert cli.search_urls(f"{MARKER} version", site) == ["/hr/pay"]


@thorough_on_cluster
def test_purge_during_a_crawl_covers_requests_in_flight_and_late_changes(any_cli, serve_site):
    cli = any_cli
    slow_response = MockResponse(build_secret_page("slow"), delay=2)
    site = serve_site({"/hr/pay": build_secret_page(1), "/hr/slow": slow_response}).add_home_page()
    cli.write_config(f'start_urls = ["{site / ""}"]')
    console = Console(cli, "serve")
    wait_until(lambda: site.get_request_times("/hr/slow"))
    cli.get_json_row("purge", "--prefix", site / "hr/slow", "--yes")
    wait_until(lambda: cli.search_urls(MARKER))
    with closing(ProjectionSnapshot(cli.data_directory)) as snapshot:
        late_changes = Changes(records=[create_change(snapshot.get_record(site / "hr/pay"))])
    assert cli.get_json_row("purge", "--prefix", site / "hr/", "--yes")["complete"]
    assert find_marker_keys(cli) == find_marker_files(cli) == []

    with open_backend(cli) as backend:
        publish_events(backend.bus, [late_changes])
    cli.run_command("pause")
    assert cli.read_records(site).keys() == {"/"}
    console.stop()


def test_killed_purge_completes_when_services_restart(cli, serve_site):
    site = serve_site(
        {f"/hr/{index}": build_secret_page(index) for index in range(30)}
    ).add_home_page()
    cli.crawl_site(site)
    cli.write_config(f'do_not_crawl = ["{site / "hr/"}"]')
    cli.run_command("apply", "--yes")
    server = cli.start_command("serve", "--listen", "127.0.0.1:0")
    wait_until(cli.data_directory.is_locked)
    with open_backend(cli) as (_, store):
        command = cli.start_command("purge", "--prefix", site / "hr/", "--yes")
        wait_until(lambda: load_crawl_state(store).purges)
        for process in command, server:
            os.killpg(process.pid, signal.SIGKILL)
            process.communicate()
    wait_until(lambda: not cli.data_directory.is_locked())

    console = Console(cli, "serve")
    wait_until(lambda: not find_marker_keys(cli) and not find_marker_files(cli))
    console.stop()


def test_purge_is_incomplete_while_a_replaced_store_has_the_content(cli, serve_site):
    site = serve_site({"/hr/pay": build_secret_page(1)}).add_home_page()
    cli.crawl_site(site)
    cli.run_command("backup", "backup.db")
    cli.run_command("restore", "backup.db")
    result = cli.get_json_row("purge", "--prefix", site / "hr/", "--yes")
    assert find_marker_files(cli) == ["crawl.replaced.db"]
    assert "crawl.replaced.db" in result["message"]
    assert not result["complete"]

    cli.data_directory.replaced_crawl_file.unlink()
    assert cli.get_json_row("purge", "--prefix", site / "hr/", "--yes")["complete"]


def test_route_requires_the_operator_token_and_the_cli_prompts(cli, serve_site):
    site = serve_site(
        {"/hr/a": build_secret_page(1), "/hr/b": build_secret_page(2)}
    ).add_home_page()
    cli.crawl_site(site)
    cli.env["CRAWLSIGHT_TOKEN"] = cli.env["CRAWLSIGHT_OPERATOR_TOKEN"] = "o" * 16
    cli.env["CRAWLSIGHT_VIEWER_TOKEN"] = "v" * 16
    console = Console(cli)
    fields = {"prefix": site / "hr/", "yes": "true"}
    for token, expected_status in ("wrong", 401), ("v" * 16, 403):
        response = console.post("/purge", fields, headers={"Authorization": f"Bearer {token}"})
        assert response.status_code == expected_status

    for answer, expected_status, expected_count in ("n", 1, 2), ("y", 0, 0):
        controller_fd, terminal_fd = pty.openpty()
        arguments = ["purge", "--prefix", site / "hr/", "--server", console.url]
        process = cli.start_command(*arguments, stdin=terminal_fd)
        os.write(controller_fd, f"{answer}\n".encode())
        _, stderr = process.communicate(timeout=120)
        for descriptor in controller_fd, terminal_fd:
            os.close(descriptor)
        assert process.returncode == expected_status, stderr
        assert len(cli.search_urls(MARKER)) == expected_count
    console.stop()


def test_purge_deletes_the_stored_response_to_the_soft_404_probe(cli, serve_site):
    site = serve_site({"/": build_secret_page(1)}, fallback=build_secret_page(1))
    cli.write_config(f'start_urls = ["{site / ""}"]')
    cli.run_command("crawl")
    assert find_marker_keys(cli)
    cli.run_command("purge", "--prefix", site / "", "--yes")
    assert find_marker_keys(cli) == []
