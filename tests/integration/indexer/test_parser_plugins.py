"""A parser that another distribution registers through an entry point."""

from tests.support.documents import build_zip
from tests.support.plugins import install_plugin
from tests.support.site import MockResponse

PLUGIN_SOURCE = """
import io, sys, zipfile
from crawlsight.indexer.parsers.base import Content, Parser

class MemoParser(Parser):
    media_types = frozenset({"application/x-memo"})
    signatures = {b"MEMO1": "application/x-memo"}

    def parse_document(self, request, limits):
        is_sandboxed = "crawlsight.indexer.service" not in sys.modules
        text = request.body.removeprefix(b"MEMO1").decode()
        return Content(title=f"sandboxed={is_sandboxed}", text=text, hrefs=["/linked"])

class NotebookParser(Parser):
    media_types = frozenset({"application/x-notebook+zip"})
    extensions = {"nbz": "application/x-notebook+zip"}
    container_type = "application/zip"

    def parse_document(self, request, limits):
        return Content(text=zipfile.ZipFile(io.BytesIO(request.body)).read("chapter").decode())
"""


def test_entry_points_add_formats_by_signature_and_by_extension(cli, serve_site, tmp_path):
    entries = {"memo": "extra_parsers:MemoParser", "notebook": "extra_parsers:NotebookParser"}
    modules = {"extra_parsers": PLUGIN_SOURCE}
    plugin_directory = install_plugin(tmp_path / "plugin", "crawlsight.parsers", entries, modules)
    cli.env["PYTHONPATH"] = str(plugin_directory)
    headers = {"Content-Type": "application/octet-stream"}
    notebook = build_zip({"mimetype": "application/x-notebook+zip", "chapter": "lighthouse"})
    site = serve_site(
        {
            "/": '<a href="/memo">memo</a> <a href="/book.nbz">book</a>',
            "/memo": MockResponse(b"MEMO1quarterly", headers=headers),
            "/book.nbz": MockResponse(notebook, headers=headers),
            "/linked": "<p>appendix",
        }
    )
    cli.run_command("crawl", site / "")
    records = cli.read_records()
    assert records[site / "memo"]["content_type"] == "application/x-memo"
    assert records[site / "memo"]["title"] == "sandboxed=True"
    assert records[site / "book.nbz"]["content_type"] == "application/x-notebook+zip"
    for word, path in ("quarterly", "memo"), ("lighthouse", "book.nbz"), ("appendix", "linked"):
        assert cli.search_urls(word) == [site / path]
