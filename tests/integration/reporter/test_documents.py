"""`document`, the exports of documents, and what `why` shows of the extraction."""

import io
import json
import shutil
import tarfile
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from crawlsight import Client
from crawlsight.api.errors import CrawlsightError, NotFoundError
from crawlsight.common.runtime.backend import Deployment
from crawlsight.common.settings.connections import ConnectionSettings
from crawlsight.reporter.exports.document_loader import DocumentLoader
from crawlsight.reporter.projection.snapshot import ProjectionSnapshot
from tests.integration.crawls.test_released_records import convert_to_released_format
from tests.support.cli import Cli
from tests.support.console import Console
from tests.support.documents import build_docx, build_zip
from tests.support.feeds import create_acl_element, create_feed, create_feed_record
from tests.support.site import MockResponse, Site, build_redirect, build_text_response

GUIDE_TEXT = "Connect to the office network before you open the expense tool. " * 3


def build_article(content, head="", footer="Copyright Acme"):
    return (
        f"<!DOCTYPE html><title>Handbook</title>{head}<nav><a href=/>Start</a></nav>"
        f"<main>{content}</main><footer>{footer}</footer>"
    )


def build_routes():
    guide = build_article(
        f"<h1>Guide</h1><p>{GUIDE_TEXT}<a href=table.csv>Rates</a></p><pre>a\tb</pre>",
        '<meta name=description content="How to connect"><meta name=author content=Ada>',
    )
    members = {"a.html": build_article(f"<h2>Member</h2><ul><li>{GUIDE_TEXT}packed</ul>")}
    description = "<meta name=description content=zqhidden>"
    return {
        "/guide": guide,
        "/guide-copy": guide,
        "/old": build_redirect("/guide-copy"),
        "/table.csv": MockResponse('city;rate\n"A|B";1', content_type="text/csv"),
        "/notes.txt": build_text_response("# not a heading\n\n<b>plain</b>"),
        "/readme.md": build_text_response("# A heading"),
        "/letter.docx": MockResponse(build_docx("Dear staff"), content_type=None),
        "/files.zip": MockResponse(build_zip(members), content_type="application/zip"),
        "/noarchive": build_article("<p>unarchived", "<meta name=robots content=noarchive>"),
        "/noindex": build_article("<p>zqhidden", "<meta name=robots content=noindex>"),
        "/nosnippet": build_article(
            "<p>zqhidden one", f"<meta name=robots content=nosnippet>{description}", "zqhidden"
        ),
        "/hidden-footer": build_article(f"<p>{GUIDE_TEXT}two", "", "<p data-nosnippet>zqhidden"),
        "/hidden-head": build_article(
            f"<p>{GUIDE_TEXT}three",
            f"<!--googleoff: snippet-->{description}<!--googleon: snippet-->",
        ),
    }


def build_feed():
    parent = {"url": "db://hr/", "inheritance-type": "and-both-permit"}
    own_acl = create_acl_element("permit user amy", **{"inherit-from": "db://hr/"})
    orphan_acl = create_acl_element("permit user amy", **{"inherit-from": "db://missing/"})
    hashed_pages = [
        build_article(GUIDE_TEXT),
        build_article(GUIDE_TEXT, "<meta name=generator content=v2>", "Another footer"),
        build_article(GUIDE_TEXT, "<meta name=description content=New>"),
        build_article(f"{GUIDE_TEXT} More."),
    ]
    return create_feed(
        create_acl_element("deny group temps", **parent),
        create_feed_record("db://hr/inherits", "salary", own_acl),
        create_feed_record("db://hr/orphan", "bonus", orphan_acl),
        create_feed_record("db://hr/without-list", "review", authmethod="ntlm"),
        create_feed_record("db://fed/page", "<h1>Fed</h1>", "", {"owner": "Bo"}, "text/html"),
        *(
            create_feed_record(f"db://hash/{index}", html, mimetype="text/html")
            for index, html in enumerate(hashed_pages)
        ),
    )


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    cli = Cli(tmp_path_factory.mktemp("documents"))
    site = Site(build_routes()).add_home_page()
    cli.crawl_site(site)
    (cli.working_directory / "feed.xml").write_text(build_feed())
    cli.run_command("feed", "feed.xml")
    console = Console(cli)
    local = Client(cli.data_directory.path)
    remote = Client(server=console.url, token=console.token)
    yield SimpleNamespace(cli=cli, site=site, console=console, local=local, remote=remote)
    cli.close()
    site.close()


def read_directory(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def test_a_document_has_the_main_content(crawl):
    row = crawl.cli.get_json_row("document", "/guide")
    assert row["markdown"].startswith("# Guide\n\nConnect") and "Acme" not in row["markdown"]
    assert f"[Rates]({crawl.site / 'table.csv'})" in row["markdown"]
    assert (row["action"], row["title"], row["headings"]) == ("upsert", "Handbook", ["Guide"])
    assert (row["description"], row["metadata"]["author"]) == ("How to connect", ["Ada"])
    assert (row["secured"], row["acl"], row["denied_to_all"]) == (False, [], False)
    assert "a\tb" in row["markdown"]
    assert crawl.cli.run_command("document", "/guide").stdout == row["markdown"] + "\n"


@pytest.mark.parametrize(
    ("url", "expected_start"),
    [
        ("/table.csv", "| city | rate |\n| --- | --- |\n| A\\|B | 1 |"),
        ("/notes.txt", "\\# not a heading\n\n\\<b>plain\\</b>"),
        ("/readme.md", "# A heading"),
        ("/letter.docx", "Dear staff"),
        ("/files.zip!/a.html", "## Member\n\n- Connect"),
        ("db://fed/page", "# Fed"),
    ],
)
def test_every_kind_of_document_has_markdown(crawl, url, expected_start):
    assert crawl.local.get_document(url).markdown.startswith(expected_start)


@pytest.mark.parametrize(
    ("path", "expected_message"),
    [
        ("/guide-copy", r"\(duplicate\). The indexed URL is http://\S+/guide$"),
        ("/old", r"\(redirect\). The indexed URL is http://\S+/guide$"),
        ("/noindex", r"marked not to be indexed \(noindex\)"),
        ("/unknown", "never seen"),
        ("/guide/", r"never seen .* A similar URL is indexed: http://\S+/guide$"),
    ],
)
def test_a_url_without_a_document_says_why(crawl, path, expected_message):
    with pytest.raises(NotFoundError, match=expected_message):
        crawl.remote.get_document(path)


def test_content_hash_ignores_the_template(crawl):
    hashes = [each.content_hash for each in crawl.local.list_documents(prefix="db://hash/")]
    assert hashes[0] == hashes[1] and len(set(hashes)) == 3


def test_a_document_that_was_superseded_during_an_export_is_not_lost(crawl):
    data_directory = crawl.cli.data_directory
    with (
        closing(ProjectionSnapshot(data_directory)) as snapshot,
        Deployment(data_directory, ConnectionSettings()).open_backend() as backend,
    ):
        records = [snapshot.get_record(url) for url in (crawl.site / "guide", "db://hr/inherits")]
        for record in records:
            record.version, record.metadata.document_key = 0, "garbage-collected"
        loader = DocumentLoader(snapshot, backend.store, include_secured=True)
        assert list(loader.load_documents(records)) == [crawl.local.get_document("/guide")]


def test_serving_directives_are_passed_on(crawl):
    document = crawl.local.get_document("/noarchive")
    assert (document.noarchive, document.text, document.snippet_text) == (True, "unarchived", None)
    assert "unarchived" not in crawl.console.get("document", params={"url": "/noarchive"}).text
    document = crawl.local.get_document("/nosnippet")
    assert (document.max_snippet_length, document.snippet_text) == (0, "")


def test_secured_documents_come_with_their_whole_chain(crawl):
    documents = crawl.remote.list_documents(include_secured=True, prefix="db://hr/")
    inheriting, *denied = documents
    chain = [
        (acl.inheritance_type, principal.access, principal.scope, principal.name)
        for acl in inheriting.acl
        for principal in acl.principals
    ]
    assert chain == [
        ("leaf-node", "permit", "user", "amy"),
        ("and-both-permit", "deny", "group", "temps"),
    ]
    assert not inheriting.denied_to_all
    states = [(each.secured, each.acl, each.denied_to_all) for each in denied]
    assert states == [(True, [], True)] * 2


def test_the_exports_are_equal_through_every_interface(crawl, tmp_path):
    indexed_urls = [row.url for row in crawl.local.list_urls(public=True) if row.indexed]
    for name, options in ("local", []), ("remote", ["--server", crawl.console.url]):
        arguments = ["export", "--out", tmp_path / name, *options, "--format"]
        [path] = crawl.cli.get_json_row(*arguments, "documents")["files"]
        rows = [json.loads(line) for line in Path(path).read_text().splitlines()]
        assert [row["url"] for row in rows] == indexed_urls
        result = crawl.cli.get_json_row(*arguments, "markdown")
        assert result["count"] == len(rows)
        assert set(map(Path, result["files"])) == set((tmp_path / name).glob("*.md"))
    files = read_directory(tmp_path / "local")
    assert read_directory(tmp_path / "remote") == files
    assert crawl.console.get("export/documents").content == files.pop("documents.jsonl")
    with tarfile.open(fileobj=io.BytesIO(crawl.console.get("export/markdown").content)) as archive:
        assert {each.name: archive.extractfile(each).read() for each in archive} == files
    assert sorted(next(yaml.safe_load_all(each))["url"] for each in files.values()) == indexed_urls


def test_a_refused_export_keeps_the_previous_one(crawl, tmp_path):
    crawl.local.export_markdown(tmp_path)
    crawl.local.export_documents(tmp_path)
    expected_files = read_directory(tmp_path)
    anonymous = Client(server=crawl.console.url, token="")
    for export in anonymous.export_markdown, anonymous.export_documents:
        with pytest.raises(CrawlsightError, match="operator's token"):
            export(tmp_path, include_secured=True)
    assert read_directory(tmp_path) == expected_files


def test_released_documents_are_exported(crawl, cli):
    shutil.copytree(crawl.cli.data_directory.path, cli.data_directory.path)
    convert_to_released_format(cli)
    with Client(cli.data_directory.path) as client:
        assert client.get_document("/noarchive").noarchive
        assert client.get_document("/guide") == crawl.local.get_document("/guide")


def test_why_shows_both_parts_without_the_store(crawl, cli):
    shutil.copytree(crawl.cli.data_directory.path, cli.data_directory.path)
    cli.data_directory.crawl_file.write_bytes(b"not a database")
    extraction = cli.get_json_row("why", "/guide")["extraction"]
    assert extraction["text_excerpt"].startswith("Guide Connect")
    assert extraction["boilerplate_excerpt"] == "Start Copyright Acme"
    assert extraction["text_length"] == len(crawl.local.get_document("/guide").text)
    assert extraction["metadata"]["author"] == ["Ada"]
    assert "# Guide" in crawl.console.get("document", params={"url": "/guide"}).text
    for output in (
        crawl.cli.run_command("why", "/guide").stdout,
        crawl.console.get("why", params={"url": "/guide"}).text,
    ):
        assert "Start Copyright Acme" in output and "How to connect" in output


@pytest.mark.parametrize("path", ["/noindex", "/nosnippet", "/hidden-footer", "/hidden-head"])
def test_why_and_search_quote_only_what_a_snippet_may(crawl, path):
    explanation = crawl.local.explain_url(path)
    assert explanation.extraction.text_length and explanation.extraction.restriction
    assert "zqhidden" not in repr(explanation)
    hits = list(crawl.local.search("zqhidden", prefix=path))
    assert len(hits) == explanation.indexed and "zqhidden" not in repr(hits)


def test_why_shows_nothing_of_a_secured_page(crawl):
    assert crawl.local.explain_url("db://hr/inherits").extraction is None
