"""Exports, from the command line and from the console."""

import csv
import gzip
import io
import json
import os
import zipfile

import pytest
from lxml import etree
from warcio.archiveiterator import ArchiveIterator

from crawlsight.reporter.exports import url_export
from crawlsight.reporter.exports.files import MEDIA_TYPES
from crawlsight.reporter.reports.parameters import UrlListParameters
from tests.support.console import Console
from tests.support.prerequisites import get_conformance_path
from tests.support.projection import create_record, create_snapshot
from tests.support.site import MockResponse, build_page

TITLES = ["=cmd|' /C calc'!A0", "+1", "-1", "@SUM(A1)", '"Grüße", 認証\ttab']


@pytest.fixture
def crawled(any_cli, serve_site):
    site = serve_site(
        {
            f"/t{index}": build_page(f"word{index}", title=title)
            for index, title in enumerate(TITLES)
        }
    )
    headers = {"Content-Encoding": "gzip", "Last-Modified": "Tue, 15 Nov 1994 12:45:26 GMT"}
    site.routes["/a?b=1&c='"] = site.routes["/a?b=1&c=%27"] = MockResponse(
        gzip.compress(b"<p>zipped"), headers=headers
    )
    site.routes |= {"/staff/pay": build_page("salaries"), "/gone": MockResponse(status=404)}
    any_cli.env["TOKEN"] = "t"
    any_cli.write_config(
        f"""[collections.titled]\ninclude = ["</>t"]
        [[credentials]]\nurl_prefix = "{site / "staff/"}"\ntype = "bearer"\ntoken_env = "TOKEN"
        """
    )
    any_cli.crawl_site(site.add_home_page())
    return any_cli, site


def export_files(cli, export_format, *filters):
    output_directory = cli.working_directory / os.urandom(4).hex()
    cli.run_command("export", "--format", export_format, "--out", output_directory, *filters)
    return {file.name: file.read_bytes() for file in output_directory.iterdir()}


def parse_locations(xml):
    return [node.text for node in etree.fromstring(xml).iter("{*}loc")]


def test_every_format_from_the_command_line_and_the_console(crawled):
    cli, site = crawled
    records = cli.get_json_rows("urls")
    stem = f"CrawlDiagnostics_default_collection_{site.host.replace(':', '_')}_"
    files = {export_format: export_files(cli, export_format) for export_format in MEDIA_TYPES}

    table = files["csv"][f"{stem}.csv"]
    assert table.startswith(b"\xef\xbb\xbfurl,") and table.endswith(b"\r\n")
    rows = list(csv.DictReader(io.StringIO(table.decode("utf-8-sig"))))
    assert [row["url"] for row in rows] == [each["url"] for each in records]
    assert [row["title"] for row in rows if row["title"]] == [
        *(f"'{title}" for title in TITLES[:4]),
        '"Grüße", 認証 tab',
    ]
    lines = [line.split("\t") for line in files["tsv"][f"{stem}.tsv"].decode().splitlines()]
    assert [line[0] for line in lines] == ["url", *sorted(each["url"] for each in records)]
    assert len({len(line) for line in lines}) == 1
    assert list(map(json.loads, files["jsonl"][f"{stem}.jsonl"].splitlines())) == records

    public_urls = [each["url"] for each in records if each["indexed"] and not each["secured"]]
    assert parse_locations(files["sitemap"][f"{stem}1.xml"]) == public_urls
    assert parse_locations(files["sitemap"][f"{stem}index.xml"]) == [site / f"{stem}1.xml"]
    assert b"<lastmod>1994-11-15T12:45:26Z</lastmod>" in files["sitemap"][f"{stem}1.xml"]
    archive = ArchiveIterator(io.BytesIO(files["warc"][f"{stem}.warc"]), check_digests="raise")
    bodies = {
        each.rec_headers["WARC-Target-URI"]: each.content_stream().read()
        for each in archive
        if each.rec_type == "response"
    }
    assert list(bodies) == public_urls and bodies[site / "a?b=1&c=%27"] == b"<p>zipped"
    assert not any(b"salaries" in content for each in files.values() for content in each.values())

    [(name, filtered_content)] = export_files(cli, "jsonl", "--collection", "titled").items()
    assert name.startswith("CrawlDiagnostics_titled_") and len(
        filtered_content.splitlines()
    ) == len(TITLES)
    assert parse_locations(export_files(cli, "sitemap", "--status", "error")[f"{stem}1.xml"]) == [
        site / "gone"
    ]

    console = Console(cli)
    assert console.get("/export/csv").content == table
    download = zipfile.ZipFile(io.BytesIO(console.get("/export/sitemap").content))
    assert {name: download.read(name) for name in download.namelist()} == files["sitemap"]
    for export_format in ("tsv", "sitemap"):
        assert export_files(cli, export_format, "--server", console.url) == files[export_format]


@pytest.mark.parametrize("any_cli", ["cli"], indirect=True)
def test_a_report_is_exported_with_its_own_rows_and_options(crawled):
    cli, site = crawled
    report_options = ["--report", "search", "word0"]
    [hit] = cli.get_json_rows("search", "word0")
    assert json.loads(export_files(cli, "jsonl", *report_options)["search.jsonl"]) == hit
    table = export_files(cli, "csv", *report_options)["search.csv"]
    [row] = csv.DictReader(io.StringIO(table.decode("utf-8-sig")))
    assert list(row) == list(hit)
    assert (row["title"], row["metadata"]) == (f"'{TITLES[0]}", "{}")

    header, line = (
        export_files(cli, "tsv", "--report", "broken")["broken.tsv"].decode().splitlines()
    )
    broken_link = dict(zip(header.split("\t"), line.split("\t"), strict=True))
    assert (broken_link["url"], broken_link["linked_from"]) == (site / "gone", site / "")
    empty_table = export_files(cli, "tsv", "--report", "broken", "--prefix", "/none")["broken.tsv"]
    assert empty_table.decode() == f"{header}\n"

    console = Console(cli)
    assert export_files(cli, "csv", *report_options, "--server", console.url) == {
        "search.csv": table
    }
    for options, message in [
        (["--report", "brokn", "--format", "csv"], "did you mean broken"),
        (["--report", "broken", "--format", "warc"], "Unknown format"),
        (["--report", "runs", "--format", "csv", "--public"], "unrecognized arguments"),
    ]:
        result = cli.run_command("export", "--out", "unused", *options, expected_status=2)
        assert message in result.stderr
    assert not (cli.working_directory / "unused").exists()


@pytest.fixture
def sitemaps(tmp_path):
    short_records = [create_record(f"http://many.test/{index}") for index in range(10_001)]
    long_records = [
        create_record(f"https://long.test/{index}/{'&' * 1900}", modified_at=1e12)
        for index in range(1100)
    ]
    snapshot = create_snapshot(
        tmp_path, [short_records, long_records, [create_record("http://a/")]]
    )
    return {
        file.name: b"".join(file.content)
        for file in url_export.export_urls(snapshot, UrlListParameters(), "sitemap", None)
    }


def test_sitemaps_split_by_count_and_by_size(sitemaps):
    counts = {
        name.split("collection_")[1]: len(parse_locations(xml)) for name, xml in sitemaps.items()
    }
    assert [counts.pop(f"many.test_80_{part}.xml") for part in (1, 2, "index")] == [10_000, 1, 2]
    assert counts.pop("long.test_443_index.xml") == 2 and sum(counts.values()) == 1100
    assert max(map(len, sitemaps.values())) <= 10_000_000
    assert b"<priority>0.50</priority>" in next(iter(sitemaps.values()))


def test_sitemaps_validate(sitemaps):
    for name, xml in sitemaps.items():
        schema = "siteindex.xsd" if name.endswith("index.xml") else "sitemap.xsd"
        etree.XMLSchema(file=get_conformance_path(f"sitemap/{schema}")).assertValid(
            etree.fromstring(xml)
        )
