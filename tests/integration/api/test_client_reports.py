"""Each reading method of the Client gives the same typed result locally and over HTTP."""

import shutil
import subprocess
import sys
from collections.abc import Generator
from pathlib import Path
from types import SimpleNamespace

import pytest
from msgspec import to_builtins

import crawlsight
from crawlsight.api import errors, types
from crawlsight.api.report_methods import UrlFilters
from crawlsight.api.report_types import FilterParameters
from tests.support.cli import Cli
from tests.support.console import Console
from tests.support.documents import build_pdf
from tests.support.feeds import create_acl_element, create_feed, create_feed_record
from tests.support.previews import require_sandbox
from tests.support.site import MockResponse, Site, build_page, build_redirect


@pytest.fixture(scope="module")
def crawl(tmp_path_factory):
    cli = Cli(tmp_path_factory.mktemp("client"))
    site = Site({f"/docs/{index:03}": build_page(f"manual word{index}") for index in range(120)})
    site.routes |= {
        "/copy": build_page("manual word0"),
        "/hub": build_page("hub", "/deep"),
        "/old": build_redirect("/hub"),
        "/gone": MockResponse(status=404),
        "/file.pdf": MockResponse(build_pdf("expense report"), content_type="application/pdf"),
    }
    site.add_home_page()
    site.routes["/deep"] = build_page("deep")
    cli.write_config('[collections.docs]\ninclude = ["/docs/"]')
    cli.crawl_site(site)
    cli.write_config('do_not_crawl = ["/hub"]\n[collections.docs]\ninclude = ["/docs/"]')
    cli.run_command("apply")
    secured_record = create_feed_record(
        "db://hr/1", "salary", create_acl_element("permit user amy")
    )
    (cli.working_directory / "feed.xml").write_text(create_feed(secured_record))
    cli.run_command("feed", "feed.xml")
    console = Console(cli)
    local = crawlsight.Client(data_directory=cli.data_directory.path)
    remote = crawlsight.Client(server=console.url, token=console.token)
    yield SimpleNamespace(cli=cli, site=site, console=console, local=local, remote=remote)
    cli.close()
    site.close()


def call_method(client, method, *arguments, **keywords):
    result = getattr(client, method)(*arguments, **keywords)
    return list(result) if isinstance(result, Generator) else result


@pytest.mark.parametrize(
    ("method", "arguments", "keywords", "expected_type"),
    [
        ("get_status", [], {"collection": "docs"}, types.Status),
        ("get_overview", [], {}, types.Overview),
        ("get_crawlers", [], {}, types.CrawlersReport),
        ("explain_url", ["/hub"], {}, types.UrlExplanation),
        ("explain_url", ["/hub/unseen"], {}, types.UrlExplanation),
        ("explain_url", ["db://hr/1"], {}, types.UrlExplanation),
        ("search", ["manual"], {"collection": "docs"}, types.SearchHit),
        ("search", ["salary"], {"user": "amy", "group": ["a", "b"]}, types.SearchHit),
        ("list_urls", [], {"status": ["crawled", "error"], "sort": "size"}, types.UrlRow),
        ("get_document", ["/file.pdf"], {}, types.DocumentRow),
        ("get_document", ["db://hr/1"], {"include_secured": True}, types.DocumentRow),
        ("list_documents", [], {"collection": "docs"}, types.DocumentRow),
        ("count_urls", [], {"public": True}, int),
        ("list_tree_level", [], {"prefix": "/"}, types.TreeRow),
        ("list_broken_links", [], {}, types.BrokenLinkRow),
        ("list_redirect_chains", [], {}, types.RedirectChainRow),
        ("list_duplicate_groups", [], {}, types.DuplicateGroupRow),
        ("list_stranded_pages", [], {}, types.StrandedPage),
        ("list_hosts", [], {}, types.HostRow),
        ("count_content_types", [], {}, types.ContentTypeCounts),
        ("list_collections", [], {}, types.CollectionRow),
        ("list_datasources", [], {}, types.DatasourceRow),
        ("list_runs", [], {"crawler": "default"}, types.RunRow),
        ("list_schedules", [], {}, types.ScheduleRow),
        ("get_diet", [], {}, types.DietReport),
        ("get_rules", [], {}, types.RuleForm),
        ("get_config", [], {}, dict),
        ("get_cached_page", ["/docs/001"], {}, types.CachedPage),
        ("get_cached_page", ["/file.pdf"], {}, types.CachedPage),
        ("get_page", ["tree"], {"prefix": "/docs/"}, types.Page),
    ],
)
def test_local_and_http_results_are_equal(crawl, method, arguments, keywords, expected_type):
    result = call_method(crawl.local, method, *arguments, **keywords)
    assert call_method(crawl.remote, method, *arguments, **keywords) == result
    rows = result if isinstance(result, list) else [result]
    assert {type(row) for row in rows} == {expected_type}


@pytest.fixture(params=["local", "remote"])
def client(request, crawl):
    return getattr(crawl, request.param)


def test_attributes_have_the_names_of_the_json_fields(crawl, client):
    explanation = client.explain_url(crawl.site / "hub")
    assert explanation.reason == "do_not_crawl"
    assert to_builtins(explanation) == crawl.cli.get_json_row("why", crawl.site / "hub")
    assert [hit.url for hit in client.search("expense report")] == [crawl.site / "file.pdf"]


def test_pages_concatenate_to_the_list(client):
    first_page = client.get_page("urls", collection="docs")
    last_page = client.get_page("urls", collection="docs", after=first_page.next)
    assert (first_page.total, last_page.next) == (120, None)
    assert first_page.rows + last_page.rows == list(client.list_urls(collection="docs"))


def test_document_pages_concatenate_to_the_list(client):
    first_page = client.get_page("documents", prefix="/docs/0")
    second_page = client.get_page("documents", prefix="/docs/0", after=first_page.next)
    assert first_page.rows + second_page.rows == list(client.list_documents(prefix="/docs/0"))[:40]


def test_simulate_rules(client):
    assert client.simulate_rules(no_index=["/docs/1"]).removed == 20
    with pytest.raises(errors.UsageError, match="Give a rule"):
        client.simulate_rules()


def test_get_preview(crawl, client):
    require_sandbox()
    assert client.get_preview(crawl.site / "file.pdf").startswith(b"\x89PNG")


def test_exports_are_equal(crawl, tmp_path):
    def read_exports(client, directory):
        files = client.export_urls("sitemap", directory, collection="docs")
        files += client.export_urls("csv", directory, sort="title")
        files += client.export_report("collections", "tsv", directory)
        files += client.export_report("status", "jsonl", directory)
        return {Path(each.file).name: Path(each.file).read_bytes() for each in files}

    local_files = read_exports(crawl.local, tmp_path / "local")
    assert read_exports(crawl.remote, tmp_path / "remote") == local_files
    assert len(local_files) == 5 and len(local_files["collections.tsv"].splitlines()) == 3


@pytest.mark.parametrize(
    ("method", "arguments", "keywords", "error_type", "message"),
    [
        ("list_urls", [], {"reason": ["robot"]}, errors.UsageError, "did you mean robots"),
        ("list_urls", [], {"stauts": ["error"]}, errors.UsageError, "stauts"),
        ("list_urls", [], {"status": "error"}, errors.UsageError, "array"),
        ("list_rows", ["status"], {}, errors.UsageError, "get_report"),
        ("get_report", ["stats"], {}, errors.UsageError, "did you mean status"),
        ("get_cached_page", ["db://hr/1"], {}, errors.NotFoundError, "secured"),
        ("get_document", ["db://hr/1"], {}, errors.NotFoundError, "secured"),
        ("list_documents", [], {"reason": ["robot"]}, errors.UsageError, "did you mean robots"),
        ("get_preview", ["/docs/001"], {}, errors.NotFoundError, "no preview"),
    ],
)
def test_errors_are_equal(client, method, arguments, keywords, error_type, message):
    with pytest.raises(error_type, match=message):
        call_method(client, method, *arguments, **keywords)


def test_a_client_without_the_token_lacks_operator_rights(crawl):
    client = crawlsight.Client(server=crawl.console.url, token="")
    assert client.explain_url("db://hr/1").acl[0].permitted_users is None
    assert crawl.remote.explain_url("db://hr/1").acl[0].permitted_users == ["( Default ) :: amy"]
    with pytest.raises(errors.CrawlsightError, match="operator's token"):
        list(client.search("salary", user="amy"))


def test_the_default_data_directory_is_repaired(crawl, tmp_path, monkeypatch):
    ignore_reports = shutil.ignore_patterns("reports")
    shutil.copytree(
        crawl.cli.data_directory.path, tmp_path / "crawlsight-data", ignore=ignore_reports
    )
    monkeypatch.chdir(tmp_path)
    notices = []
    with crawlsight.Client(on_notice=notices.append) as client:
        assert client.get_status().indexed == crawl.local.get_status().indexed
    assert "Rebuilding" in notices[0]


def test_keyword_filters_match_the_parameter_type():
    assert {*UrlFilters.__annotations__, "after"} == {*FilterParameters.__struct_fields__}


@pytest.mark.parametrize("arguments", [["status"], ["why", "/docs/001"]])
def test_status_and_why_import_no_large_library(crawl, arguments):
    script = (
        "import sys, crawlsight\n"
        "assert 'crawlsight.api' not in sys.modules\n"
        "from crawlsight.cli.main import main\n"
        "assert main() == 0\n"
        "large = {'numpy', 'tantivy', 'requests', 'starlette', 'importlib.metadata'}\n"
        "large |= {'turbohtml'}\n"
        "assert not large & sys.modules.keys(), large & sys.modules.keys()"
    )
    command = [sys.executable, "-c", script, "--data", crawl.cli.data_directory.path, *arguments]
    subprocess.run(command, check=True, capture_output=True)
