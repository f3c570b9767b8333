"""A sink from another distribution runs with no change to the launcher."""

import json

import pytest

from tests.support.plugins import install_plugin
from tests.support.site import MockResponse, build_page

SINK_MODULE = """
import json

import msgspec

from crawlsight.sinks.interface import Destination, Sink, WriteResult


class FileSettings(msgspec.Struct, forbid_unknown_fields=True):
    path: str


class FileSink(Sink):
    settings_type = FileSettings

    def __init__(self, settings, store_id):
        self._path = settings.path

    def prepare_destination(self, store_checkpoint):
        return Destination(self._path)

    def write_operations(self, operations):
        with open(self._path, "a", buffering=1) as file:
            for url, _, page in operations:
                print(json.dumps([url, page and page.document.text.strip()]), file=file)
                yield WriteResult(url)
"""


@pytest.fixture(autouse=True)
def file_sink_plugin(cli, tmp_path):
    entries = {"file": "file_sink:FileSink"}
    modules = {"file_sink": SINK_MODULE}
    directory = install_plugin(tmp_path / "plugin", "crawlsight.sinks", entries, modules)
    cli.env["PYTHONPATH"] = str(directory)


def test_a_plugin_sink_receives_a_backfill_and_deletions_but_no_secured_text(
    cli, serve_site, tmp_path
):
    names = ("kept", "removed", "staff")
    pages = {f"/{name}": build_page(f"{name} text") for name in names}
    site = serve_site(pages).add_home_page()
    cli.env["TOKEN"] = "secret"
    login = f'url_prefix = "{site / "staff"}"\ntype = "bearer"\ntoken_env = "TOKEN"'
    cli.write_config(f"[[credentials]]\n{login}")
    cli.crawl_site(site)
    output_file = tmp_path / "operations.jsonl"

    def read_texts():
        texts = dict(map(json.loads, output_file.read_text().splitlines()))
        return [texts[site / name] for name in names]

    cli.write_config(f'[sinks.file]\npath = "{output_file}"\n[[credentials]]\n{login}')
    cli.run_command("recrawl", site / "kept", "--wait")
    assert read_texts() == ["kept text", "removed text", None]

    site.routes["/removed"] = MockResponse(status=410)
    cli.crawl_site(site)
    assert read_texts() == ["kept text", None, None]
    assert "staff text" not in output_file.read_text()


@pytest.mark.parametrize(
    ("toml", "expected_error"),
    [
        ("[sinks.absent]", "There is no sink named absent. Installed sinks: opensearch, file"),
        (
            '[sinks.file]\npath = "a"\nmode = 1',
            "[sinks.file]: Object contains unknown field `mode`",
        ),
    ],
)
def test_an_invalid_sink_table_fails_the_crawl(cli, serve_site, toml, expected_error):
    cli.write_config(toml)
    result = cli.run_command("crawl", serve_site().add_home_page() / "", expected_status=1)
    assert expected_error in result.stderr
