"""`backup` and `restore`."""

import shutil
import sqlite3
import stat
import threading
from contextlib import closing

import pytest
from kafka import KafkaAdminClient

from crawlsight.common.backends.cassandra.store import CassandraStore
from crawlsight.common.bus.topics import Topic
from tests.compatibility.keyspace import dump_keyspace, load_tables
from tests.support.cli import Cli, get_outcomes, wait_until
from tests.support.feeds import create_acl_element, create_feed, create_feed_record
from tests.support.site import build_page


def send_feed(cli, user):
    document = create_feed_record(
        "smb://files/pay", "salaries", create_acl_element(f"permit user {user}")
    )
    (cli.working_directory / "feed.xml").write_text(create_feed(document))
    cli.run_command("feed", "feed.xml")


def list_readers(cli):
    users = ("alice", "bob", "carol")
    return [user for user in users if cli.get_json_rows("search", "salaries", "--user", user)]


def test_backup_taken_during_a_crawl_resumes_in_another_directory(cli, serve_site, tmp_path):
    backup_is_done, backup_file = threading.Event(), tmp_path / "backups" / "nightly.db"
    site = serve_site({f"/{number}": build_page(f"page number{number}") for number in range(20)})
    site.routes["/slow"] = lambda request: backup_is_done.wait(60) and build_page("slow page")
    crawl = cli.start_command("crawl", site.add_home_page() / "")
    wait_until(lambda: "/slow" in site.requested_paths)
    assert cli.get_json_row("backup", backup_file)["bytes"] == backup_file.stat().st_size
    assert stat.S_IMODE(backup_file.stat().st_mode) == 0o600
    assert "already running" in cli.run_command("restore", backup_file, expected_status=1).stderr
    backup_is_done.set()
    assert crawl.wait(120) == 0

    with closing(Cli(tmp_path / "other")) as other_cli:
        assert other_cli.get_json_row("restore", backup_file)["replaced"] is None
        assert other_cli.read_records(site)["/slow"]["status"] == "queued"
        other_cli.run_command("crawl")
        assert get_outcomes(other_cli.read_records(site)) == get_outcomes(cli.read_records(site))
    assert [path.name for path in backup_file.parent.iterdir()] == ["nightly.db"]


def test_restored_store_accepts_changes_and_the_restore_can_be_undone(cli):
    send_feed(cli, "alice")
    cli.run_command("backup", "first.db")
    send_feed(cli, "bob")
    replaced_file = cli.get_json_row("restore", "first.db")["replaced"]
    assert list_readers(cli) == ["alice"]
    send_feed(cli, "carol")
    assert list_readers(cli) == ["carol"]
    cli.run_command("restore", replaced_file)
    assert list_readers(cli) == ["bob"]


def test_backup_copied_over_the_store_works_as_a_store(cli):
    send_feed(cli, "alice")
    cli.run_command("backup", "first.db")
    send_feed(cli, "bob")
    for path in cli.data_directory.path.glob("crawl.db*"):
        path.unlink()
    shutil.copy(cli.working_directory / "first.db", cli.data_directory.crawl_file)
    assert list_readers(cli) == ["alice"]
    with closing(sqlite3.connect(cli.data_directory.crawl_file)) as database:
        assert database.execute("PRAGMA journal_mode").fetchone() == ("wal",)


@pytest.mark.parametrize(
    ("corrupt_content", "expected_message"),
    [
        (lambda content: b"", "was not written by"),
        (lambda content: b"url,status\n" * 1000, "was not written by"),
        (lambda content: content[: len(content) // 2], "is damaged"),
        (lambda content: content[:-50_000] + b"\xff" * 50_000, "is damaged"),
        (lambda content: content[:60] + (99).to_bytes(4) + content[64:], "format 99"),
    ],
)
def test_invalid_backup_is_rejected_and_changes_nothing(cli, corrupt_content, expected_message):
    send_feed(cli, "alice")
    cli.run_command("backup", "backup.db")
    backup_file, names = (
        cli.working_directory / "backup.db",
        sorted(cli.data_directory.path.iterdir()),
    )
    backup_file.write_bytes(corrupt_content(backup_file.read_bytes()))
    exit_status = 1 if "format" in expected_message else 2
    assert (
        expected_message
        in cli.run_command("restore", "backup.db", expected_status=exit_status).stderr
    )
    assert sorted(cli.data_directory.path.iterdir()) == names
    assert len(cli.get_json_rows("search", "salaries", "--user", "alice")) == 1


def test_backup_overwrites_only_an_earlier_backup(cli):
    assert "no crawl" in cli.run_command("backup", "backup.db", expected_status=1).stderr
    send_feed(cli, "alice")
    cli.run_command("backup", "backup.db")
    cli.run_command("backup", "backup.db")
    assert "is not a backup" in cli.run_command("backup", "feed.xml", expected_status=2).stderr
    failure = cli.run_command("backup", cli.data_directory.crawl_file, expected_status=2)
    assert "inside the data directory" in failure.stderr
    assert "salaries" in (cli.working_directory / "feed.xml").read_text()


@pytest.mark.parametrize("deletes_topics", [False, pytest.param(True, marks=pytest.mark.thorough)])
def test_reports_follow_a_restored_keyspace(cluster_cli, cluster, deletes_topics):
    """The manual says to delete the topics. Their later changes must do no harm if they stay."""
    cli = cluster_cli
    send_feed(cli, "alice")
    assert "Backup and restore" in cli.run_command("backup", "backup.db", expected_status=2).stderr
    snapshot = dump_keyspace(cluster, cli.name)
    for _ in range(2):
        send_feed(cli, "bob")

    with cluster.create_cassandra_client() as cassandra:
        cassandra.connect().execute(f"DROP KEYSPACE {cli.name}", timeout=120)
    CassandraStore(cli.name, cluster.build_cassandra_settings(), create=True).close()
    load_tables(cluster, cli.name, snapshot)
    if deletes_topics:
        with closing(KafkaAdminClient(bootstrap_servers=cluster.kafka_address)) as admin:
            admin.delete_topics([f"{cli.name}.{topic}" for topic in Topic])
    cli.run_command("apply")

    assert list_readers(cli) == ["alice"]
    send_feed(cli, "carol")
    assert list_readers(cli) == ["carol"]
