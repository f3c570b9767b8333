"""The order of a console edit's steps, without services behind it."""

import json
from unittest.mock import Mock

import pytest
from starlette.requests import Request

from crawlsight.admin import apply, remote_edits, rule_versions
from crawlsight.api import local_commands
from crawlsight.api.console_client import ConsoleClient
from crawlsight.common.errors import UsageError
from crawlsight.common.runtime.backend import Deployment
from crawlsight.common.settings.connections import ConnectionSettings
from crawlsight.common.system.data_directory import DataDirectory
from crawlsight.config import loader
from crawlsight.console import rule_editor
from tests.support.projection import create_snapshot

TOML = 'start_urls = ["https://example.com/"]'


@pytest.fixture
def coordinator(tmp_path, monkeypatch):
    create_snapshot(tmp_path, [], TOML).close()
    deployment = Deployment(DataDirectory(tmp_path), ConnectionSettings())
    edit = rule_versions.create_file_edit(loader.parse_configuration(TOML, tmp_path).settings)
    apply.store_edit(deployment, edit, yes=True)
    coordinator = Mock(deployment=deployment, execute_command=Mock(return_value=False))
    monkeypatch.setattr(local_commands, "create_coordinator_client", lambda _: coordinator)
    return coordinator


def submit_form(coordinator, **fields):
    request = Request({"type": "http", "query_string": b"", "headers": []})
    client = ConsoleClient.from_deployment(coordinator.deployment).create_request_client(
        is_operator=True
    )
    response = rule_editor.submit_rule_form(client, request, list(fields.items()), None)
    return json.loads(response.body)


@pytest.mark.parametrize("test", ["http://[", "example.com/\n" * 201], ids=["bad", "too many"])
def test_an_edit_whose_test_urls_are_refused_is_not_saved(coordinator, test):
    with pytest.raises(UsageError, match="URL"):
        submit_form(coordinator, do_not_crawl="/old/", test=test)
    assert apply.load_stored_rules(coordinator.deployment).version == 1
    coordinator.execute_command.assert_not_called()


@pytest.mark.parametrize(("dry_run", "version"), [("true", 1), ("false", 2)])
def test_urls_are_tested_against_a_single_evaluation_of_the_edit(
    coordinator, monkeypatch, dry_run, version
):
    edit = Mock(
        wraps=remote_edits.create_crawler_edit("default", {"do_not_crawl": ["/old/"]}, None)
    )
    monkeypatch.setattr(remote_edits, "create_crawler_edit", lambda *_: edit)
    result = submit_form(coordinator, test="https://example.com/old/a", dry_run=dry_run)
    assert [row["reason"] for row in result["tests"]] == ["do_not_crawl"]
    assert (edit.call_count, apply.load_stored_rules(coordinator.deployment).version) == (
        1,
        version,
    )
