"""List files are expanded on every path from a configuration to the stored rules."""

import json
import re
from pathlib import Path
from urllib.parse import parse_qsl, urlencode

import pytest
from msgspec import to_builtins
from starlette.requests import Request

from crawlsight.admin import apply, remote_edits, rule_versions
from crawlsight.api import Client
from crawlsight.api.console_client import ConsoleClient
from crawlsight.api.http_transport import HttpTransport
from crawlsight.common.errors import UsageError
from crawlsight.common.runtime.backend import Deployment
from crawlsight.common.settings.connections import ConnectionSettings
from crawlsight.common.system.data_directory import DataDirectory
from crawlsight.config import list_files, loader
from crawlsight.config.diet_settings import write_findings
from crawlsight.console.command_routes import COMMAND_ROUTES

TOML = """\
start_urls = ["https://a.test/", { file = "lists/seeds.csv", column = "Seite" }]
do_not_crawl = { file = "lists/old.txt" }

[crawlers.shop]
follow = [{ file = "lists/old.txt" }, "shop.test/"]

[collections.old]
include.file = "lists/old.txt"
"""


@pytest.fixture
def config_path(tmp_path):
    (tmp_path / "lists").mkdir()
    (tmp_path / "lists/seeds.csv").write_text("Nr;Seite\n1;https://b.test/\n")
    (tmp_path / "lists/old.txt").write_text("/old/\n")
    (tmp_path / "lists/empty.txt").write_text("URL\n# none yet\n")
    config_path = tmp_path / "crawlsight.toml"
    config_path.write_text(TOML)
    return config_path


def test_file_references_are_expanded_in_every_list_setting(config_path):
    settings = loader.load_configuration(config_path).settings
    default_crawler, shop = settings.crawlers.values()
    assert default_crawler.start_urls == ["https://a.test/", "https://b.test/"]
    assert (shop.follow, shop.do_not_crawl) == (["/old/", "shop.test/"], ["/old/"])
    assert settings.collections["old"].include == ["/old/"]


@pytest.mark.parametrize(
    ("toml", "message"),
    [
        ('follow = { file = "gone.txt" }', "gone.txt: No such file"),
        ('follow = { file = "lists" }', "lists: it is not a file"),
        ('no_index = { file = "lists/empty.txt" }', "empty.txt: it has no entries"),
        ('follow = { file = "lists/empty.txt", may_be_empty = true }', "would change the scope"),
        ('follow = ["-/a", { file = "lists/empty.txt", may_be_empty = true }]', "change the scope"),
        ('[crawlers.a]\nstart_urls.file = "lists/old.txt"', "old.txt: line 1: '/old/' is not a"),
        ('follow = { File = "a" }', "follow: unknown key File; did you mean file?"),
        ("follow = { file = 1 }", "a list file is named as"),
        ('follow = { file = "lists/seeds.csv", column = "X" }', "has the column 'X'; line 1 is"),
        ('follow = "lists/old.txt"', "to read it, write { file = 'lists/old.txt' }"),
    ],
)
def test_invalid_reference_is_rejected_with_its_cause(config_path, toml, message):
    config_path.write_text(toml)
    with pytest.raises(UsageError, match=re.escape(message)):
        loader.load_configuration(config_path)


@pytest.mark.parametrize("setting", ["start_urls", "follow"])
@pytest.mark.parametrize(
    "login", ["https://u:hunter2", "https://u:hunter2/x", "u:hunter2", "^https://u:x#hunter2"]
)
def test_password_is_rejected_and_not_quoted(config_path, setting, login):
    entry = f"{login}@a.test/"
    (config_path.parent / "lists/old.txt").write_text(entry)
    for value in f'["{entry}"]', '{ file = "lists/old.txt" }':
        config_path.write_text(f"{setting} = {value}")
        with pytest.raises(UsageError, match=r"a login|a password") as error_info:
            loader.load_configuration(config_path)
        assert "hunter2" not in str(error_info.value)


def test_may_be_empty_permits_an_empty_file_and_choices_ignore_case(config_path):
    config_path.write_text(
        'no_index = { file = "lists/empty.txt", may_be_empty = true }\nmode = "Full"'
    )
    crawler = loader.load_configuration(config_path).settings.crawlers["default"]
    assert (crawler.no_index, crawler.mode) == ([], "full")


def test_files_share_one_size_limit(config_path, monkeypatch):
    monkeypatch.setattr(list_files, "MAX_TOTAL_BYTES", 40)
    with pytest.raises(UsageError, match="over 40 bytes together"):
        loader.load_configuration(config_path)


def test_service_configuration_loads_without_list_files(config_path):
    (config_path.parent / "lists").rename(config_path.parent / "elsewhere")
    configuration = loader.load_configuration(config_path, list_resolver=list_files.omit_list_files)
    assert configuration.connections.name == "crawlsight"


def test_list_file_edit_merges_with_a_console_edit(config_path):
    initial = rule_versions.propose_rules(None, loader.load_configuration(config_path).settings)
    edit = remote_edits.create_crawler_edit("default", {"do_not_crawl": ["/old/", "/ui/"]}, None)
    edited = edit(None, initial)
    (config_path.parent / "lists/old.txt").write_text("/new/\n")
    merged = rule_versions.propose_rules(edited, loader.load_configuration(config_path).settings)
    assert merged.settings.crawlers["default"].do_not_crawl == ["/new/", "/ui/"]


@pytest.mark.parametrize(
    "reference",
    [
        'do_not_crawl = { file = "lists/old.txt" }',
        'do_not_crawl = [{ file = "lists/old.txt" }]',
        'do_not_crawl.file = "lists/old.txt"',
    ],
)
def test_diet_findings_preserve_the_file_reference_of_each_crawler(config_path, reference):
    config_path.write_text(f"{reference}\ndelay = 1\n[crawlers.shop]\nhost_load = 1\n")
    findings = [
        {"crawler": "default", "setting": "do_not_crawl", "value": "/a/"},
        {"crawler": "shop", "setting": "do_not_crawl", "value": "/b/"},
    ]
    write_findings(config_path, findings)
    (config_path.parent / "lists/old.txt").write_text("/new/\n")
    crawlers = loader.load_configuration(config_path).settings.crawlers.values()
    assert [crawler.do_not_crawl for crawler in crawlers] == [["/new/", "/a/"], ["/new/", "/b/"]]


def test_parse_configuration_opens_no_file_by_default(config_path, monkeypatch):
    monkeypatch.setattr(Path, "open", lambda *_: pytest.fail("a file was opened"))
    with pytest.raises(ValueError, match="start_urls: a server reads no list files"):
        loader.parse_configuration(TOML, config_path.parent)


def test_client_uploads_lists_to_a_server_without_the_files(config_path, monkeypatch):
    server = Deployment(DataDirectory(config_path.parent / "server"), ConnectionSettings())
    expected = loader.load_configuration(config_path).settings

    def run_command(_, path, apply_request, confirmation):
        (config_path.parent / "lists").rename(config_path.parent / "elsewhere")
        pairs = parse_qsl(urlencode(to_builtins(apply_request), doseq=True))
        request = Request({"type": "http", "query_string": b"", "headers": []})
        client = ConsoleClient.from_deployment(server).create_request_client(is_operator=True)
        response = COMMAND_ROUTES[path].handler(client, request, pairs, confirmation)
        return json.loads(response.body)

    monkeypatch.setattr(HttpTransport, "run_command", run_command)
    Client(config=config_path, server="a.test").apply_config()
    assert apply.load_stored_rules(server).settings == expected
