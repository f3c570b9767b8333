"""The migration mechanism, driven through the program by a sample migration."""

import json
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from crawlsight.common.runtime.backend import Deployment
from crawlsight.common.store.interface import Table
from crawlsight.common.store.migrations import get_current_format
from crawlsight.config import loader
from tests.support.site import build_page

LATER_RELEASE = Path(__file__).with_name("later_release")
NEXT_FORMAT = get_current_format() + 1


def run_later_release(cli, *args, **variables):
    command = [sys.executable, "-m", "crawlsight", *args]
    variables["PYTHONPATH"] = str(LATER_RELEASE)
    options = {
        "cwd": cli.working_directory,
        "env": cli.env | variables,
        "stdin": subprocess.DEVNULL,
    }
    return subprocess.run(command, capture_output=True, text=True, timeout=240, **options)


def read_store(cli):
    """Returns the format and the records, whatever the format."""
    connections = loader.load_configuration(cli.working_directory / "crawlsight.toml").connections
    with Deployment(cli.data_directory, connections)._open_clients(create=False) as backend:
        rows = {
            (table, key): json.loads(row)
            for table in (Table.URLS, Table.RULES)
            for rows in backend.store.scan_rows(table)
            for key, row in rows.items()
        }
        return backend.store.get_format(), rows


def crawl_two_hosts(cli, serve_site):
    routes = {f"/{number}": build_page(f"page number{number}") for number in range(9)}
    sites = [
        serve_site(dict(routes), address=address).add_home_page()
        for address in ("127.0.0.1", "127.0.0.2")
    ]
    cli.write_config(f"start_urls = {[site / '' for site in sites]}")
    cli.run_command("crawl")
    return sites


def test_a_migration_killed_half_way_is_finished_and_loses_nothing(any_cli, serve_site):
    cli = any_cli
    sites = crawl_two_hosts(cli, serve_site)
    _, original_rows = read_store(cli)
    command = "apply" if cli.kafka_address else "config"
    if cli.kafka_address:
        rejected = run_later_release(cli, "config")
        assert rejected.returncode == 1 and "run `crawlsight apply`" in rejected.stderr

    killed = run_later_release(cli, command, KILL_AFTER_ROWS="14")
    assert killed.returncode == -signal.SIGKILL
    stored_format, rows = read_store(cli)
    migrated_count = sum("is_migrated" in row for row in rows.values())
    assert stored_format == -NEXT_FORMAT and 0 < migrated_count < len(rows)
    assert f"is in format {NEXT_FORMAT}" in cli.run_command("crawl", expected_status=1).stderr

    finished = run_later_release(cli, command)
    assert finished.returncode == 0 and f"to format {NEXT_FORMAT}" in finished.stderr
    expected_rows = {key: row | {"is_migrated": True} for key, row in original_rows.items()}
    assert read_store(cli) == (NEXT_FORMAT, expected_rows)

    # On Cassandra, a migration that wrote by the wall clock would outrank this crawl's writes.
    sites[0].routes["/3"] = build_page("rewritten afterwards")
    crawl = run_later_release(cli, "crawl")
    assert crawl.returncode == 0 and "Migrating" not in crawl.stderr
    changed_record = read_store(cli)[1][Table.URLS, sites[0] / "3"]
    assert changed_record["attempts"][-1]["change"] == "changed"


def test_a_migration_creates_its_tables_and_is_refused_during_a_crawl(cli, serve_site):
    crawl_two_hosts(cli, serve_site)
    with closing(sqlite3.connect(cli.data_directory.crawl_file)) as database:
        database.execute("DROP TABLE marks")
        with cli.data_directory.hold_lock():
            assert "already running" in run_later_release(cli, "config").stderr
        assert read_store(cli)[0] == NEXT_FORMAT - 1
        assert run_later_release(cli, "config").returncode == 0
        assert database.execute("SELECT count(*) FROM marks").fetchone() == (0,)
