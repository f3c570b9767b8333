"""Exercises every interface with a marker word in each kind of secret page."""

import json
from argparse import _SubParsersAction
from contextlib import closing
from unittest.mock import Mock

import pytest

from crawlsight import Client
from crawlsight.cli.arguments import build_parser
from crawlsight.common.bus.codec import decode_event
from crawlsight.common.bus.topics import Topic
from crawlsight.common.model.changes import Changes
from crawlsight.common.runtime.backend import Deployment
from crawlsight.common.store.serialization import decompress_blob
from crawlsight.config import loader
from crawlsight.console.app import list_endpoints
from crawlsight.sinks.progress import wait_until_caught_up
from tests.integration.leaks import interfaces
from tests.integration.leaks.audit import LeakAudit, encode_result
from tests.integration.leaks.secret_pages import (
    COMMON_WORD,
    KINDS,
    MARKER_PATTERN,
    PASSWORD,
    PUBLIC_MARKER,
    READER,
    URL_TOKEN,
    Scenario,
    create_html,
)
from tests.integration.sinks import conftest as opensearch_fixtures
from tests.support.cli import wait_until
from tests.support.console import Console
from tests.support.feeds import create_feed, search_urls
from tests.support.site import build_page

index = opensearch_fixtures.index
AUDIT_GROUP = "audit"


def test_every_interface_is_listed():
    [subparsers] = (each for each in build_parser()._actions if isinstance(each, _SubParsersAction))
    assert subparsers.choices.keys() == interfaces.COMMANDS.keys() | interfaces.OTHER_COMMANDS
    choices = {
        (command, action.dest): set(action.choices or ())
        for command, parser in subparsers.choices.items()
        for action in parser._actions
    }
    assert choices["export", "format"] == {each[1] for each in interfaces.COMMANDS["export"]}
    assert choices["run", "service"] == {*interfaces.CORE_SERVICES, *interfaces.SINKS}
    routes = {(each.method, each.path) for each in list_endpoints(Mock(), Mock(), Mock())}
    assert routes == interfaces.ROUTES.keys()
    client_methods = {name for name in dir(Client) if not name.startswith("_")}
    assert client_methods == interfaces.CLIENT_CALLS.keys() | interfaces.OTHER_CLIENT_METHODS
    assert set(Topic) == {*interfaces.PUBLIC_TOPICS, *interfaces.INTERNAL_TOPICS}


def configure_crawl(audit, sink_toml):
    """Returns the configuration of the first crawl."""
    scenario = audit.scenario
    scenario.add_page("/public", create_html(PUBLIC_MARKER))
    scenario.site.add_home_page(*scenario.home_links)
    start_urls = [scenario.site / "", scenario.other_site / "", *scenario.start_urls]
    toml = f'start_urls = {json.dumps(start_urls)}\nmode = "full"\n{sink_toml}'
    toml += scenario.create_credential("/staff/")
    audit.cli.env["STAFF_TOKEN"] = PASSWORD
    audit.cli.write_config(toml)
    audit.run_command("apply")
    # `serve` must not crawl before the audit has subscribed to the topics.
    audit.run_command("stop")
    return toml


def run_crawl(console):
    def list_complete_runs():
        return [run for run in console.get_json("runs")["rows"] if run["state"] == "complete"]

    run_count = len(list_complete_runs())
    console.post_command("start")
    wait_until(lambda: len(list_complete_runs()) > run_count)


def run_scenario(audit, console, toml):
    cli, scenario = audit.cli, audit.scenario
    run_crawl(console)
    scenario.site.routes |= scenario.later_routes
    run_crawl(console)
    cli.write_config(toml + scenario.later_toml)
    audit.run_command("apply", "--yes")
    (cli.working_directory / "feed.xml").write_text(create_feed(*scenario.feed_items))
    audit.run_command("feed", "feed.xml")
    for prefix in scenario.purged_prefixes:
        audit.run_command("purge", "--prefix", prefix, "--yes")
        routes = scenario.site.routes
        for path in [path for path in routes if (scenario.site / path).startswith(prefix)]:
            del routes[path]


def check_topics(audit, backend, subscription):
    """An event from the time when a page was public may have its title. The last one may not."""
    once_public = [kind.marker for kind in KINDS.values() if kind.starts_public]
    last_records = {}
    while backend.bus.get_consumer_lag(interfaces.PUBLIC_TOPICS, AUDIT_GROUP).message_count:
        for topic, _, body in subscription.poll_messages(1):
            audit.check_output(f"topic {topic}", body, allowed_markers=once_public)
            if topic == Topic.CHANGES:
                last_records |= {
                    each.url: each.record for each in decode_event(body, (Changes,)).records
                }
        subscription.commit_offsets()
    purged_prefixes = tuple(audit.scenario.purged_prefixes)
    for url, record in last_records.items():
        if not url.startswith(purged_prefixes):
            audit.check_output(f"topic's last record of {url}", record)


def get_stored_markers(store):
    blobs = (blob for keys in store.scan_blobs() for blob in store.get_blobs(keys).values())
    contents = (decompress_blob(blob) for blob in blobs if not blob.startswith(b"\x89PNG"))
    return {marker.decode() for content in contents for marker in MARKER_PATTERN.findall(content)}


def check_clients(audit, console):
    config_path = audit.cli.working_directory / "crawlsight.toml"
    with Client(audit.cli.data_directory.path, config=config_path) as local_client:
        audit.check_client("local", local_client, is_operator=True)
    audit.check_client(
        "operator", Client(server=console.url, token=console.token), is_operator=True
    )
    audit.check_client("anonymous", Client(server=console.url, token=""), is_operator=False)


def check_secured_documents(audit, console):
    """include_secured needs the operator's token, and never gives a withheld or purged page."""
    operator = Client(server=console.url, token=console.token)
    output = encode_result(operator.list_documents(include_secured=True))
    markers = {marker.decode() for marker in MARKER_PATTERN.findall(output)}
    assert markers == {kind.marker for kind in KINDS.values() if kind.is_exportable}
    anonymous = {"Authorization": None}
    for path in "document", "documents", "export/documents", "export/markdown":
        query = {"url": audit.urls["fed_document"], "include_secured": "true"}
        assert console.get(path, params=query, headers=anonymous).status_code == 401
    # The answer for a redirect names the indexed URL, which is a secret here.
    query = {"url": audit.scenario.site / "/staff/pay"}
    assert URL_TOKEN in console.get("document", params=query).text
    response = console.get("document", params=query, headers=anonymous)
    audit.check_output("/document of a redirect", response.content, is_operator=False)


def check_search(audit, console):
    """A hit for a marker would reveal it, even if its row did not."""
    for name, kind in KINDS.items():
        assert (
            search_urls(console, kind.marker)
            == search_urls(console, kind.marker, user="stranger")
            == []
        )
        expected_urls = [audit.urls[name]] if kind.is_readable else []
        assert search_urls(console, kind.marker, user=READER) == expected_urls, name
    query = {"q": COMMON_WORD, "user": READER}
    response = console.get("search", params=query, headers={"Authorization": None})
    audit.check_output("/search as READER without a token", response.content, is_operator=False)


@pytest.mark.parametrize(
    ("any_cli", "has_sink"),
    [("cli", False), pytest.param("cli", True, marks=pytest.mark.thorough), ("cluster_cli", True)],
    ids=["embedded", "embedded-opensearch", "cluster-opensearch"],
    indirect=["any_cli"],
)
def test_no_interface_discloses_a_marker(request, any_cli, serve_site, has_sink):
    index = request.getfixturevalue("index") if has_sink else None
    sink_toml = f'[opensearch]\nurl = "{index.url}"\nindex = "{index.name}"\n' if index else ""
    other_site = serve_site({"/": build_page("downloads")})
    audit = LeakAudit(any_cli, Scenario(serve_site({}), other_site, any_cli.working_directory))
    toml = configure_crawl(audit, sink_toml)
    connections = loader.load_configuration(
        any_cli.working_directory / "crawlsight.toml"
    ).connections
    console = Console(any_cli, "serve")
    wait_until(lambda: console.get("status").ok)
    with (
        Deployment(any_cli.data_directory, connections).open_backend() as backend,
        closing(
            backend.bus.create_subscription(interfaces.PUBLIC_TOPICS, AUDIT_GROUP)
        ) as subscription,
    ):
        run_scenario(audit, console, toml)
        expected_markers = {kind.marker for kind in KINDS.values() if kind.is_stored}
        assert get_stored_markers(backend.store) == expected_markers
        if index:
            assert wait_until_caught_up(backend, "opensearch", stall_timeout=120)
            audit.check_output("opensearch", json.dumps(index.search_pages()), is_operator=False)
        check_search(audit, console)
        check_secured_documents(audit, console)
        audit.check_commands()
        check_clients(audit, console)
        audit.check_routes(console)
        audit.check_output("log of serve", console.stop())
        check_topics(audit, backend, subscription)
    audit.run_command("crawl")

    assert audit.leaks == []
    expected_sources = {"search", "urls", "file", "topic", "/search", "/cached", "/export/warc"}
    expected_sources |= {"document", "/document", "/export/documents", "/export/markdown"}
    expected_sources |= {
        f"{label}.{method}"
        for label in ("local", "operator", "anonymous")
        for method in (
            "search",
            "get_cached_page",
            "stream_export",
            "get_document",
            "list_documents",
        )
    }
    assert expected_sources | ({"opensearch"} if index else set()) <= audit.sources_with_public_text
