"""A report that another distribution adds: one module, one template and one entry point."""

import json

from tests.support.console import Console
from tests.support.plugins import install_plugin
from tests.support.site import build_page, build_redirect

MODULE_SOURCE = """
from pathlib import Path
from typing import Annotated

from msgspec import Struct

from crawlsight.api.report_types import ListParameters, ListReport, Option, paginate_by_offset


class LongUrlParameters(ListParameters, kw_only=True):
    min_length: Annotated[int, Option("only URLs of at least N characters", "N")] = 0


class LongUrlRow(Struct):
    url: str
    length: int


def list_long_urls(snapshot, parameters):
    select = "SELECT url, length(url) FROM urls WHERE length(url) >= ? ORDER BY 2 DESC"
    rows = snapshot.execute_query(select, [parameters.min_length])
    return paginate_by_offset((LongUrlRow(*row) for row in rows), parameters.after)


LONG_URLS = ListReport(
    description="list the longest URLs",
    parameter_type=LongUrlParameters,
    row_type=LongUrlRow,
    function=list_long_urls,
    page_size=2,
    template=Path(__file__).with_name("long_urls.html"),
    menu_label="Long URLs",
)
"""
TEMPLATE = """{% extends "layout.html" %}
{% block main %}{% for row in report.rows %}<p>{{ row.url }} has {{ row.length }}</p>{% endfor %}
{% endblock %}"""


def test_an_entry_point_gives_a_command_a_route_a_page_and_an_export(cli, serve_site, tmp_path):
    plugin_directory = install_plugin(
        tmp_path / "plugin",
        "crawlsight.reports",
        {"long-urls": "long_urls:LONG_URLS"},
        {"long_urls": MODULE_SOURCE},
    )
    (plugin_directory / "long_urls.html").write_text(TEMPLATE)
    secret_path = "/download?Signature=secret"
    site = serve_site({"/staff/a": build_redirect(secret_path)}).add_home_page()
    site.routes[secret_path] = build_page("attachment")
    cli.env |= {"PYTHONPATH": str(plugin_directory), "STAFF_TOKEN": "password"}
    cli.write_config(
        f'[[credentials]]\nurl_prefix = "{site / "staff/"}"\n'
        'type = "bearer"\ntoken_env = "STAFF_TOKEN"'
    )
    cli.crawl_site(site)
    urls = [site / secret_path, site / "staff/a", site / ""]
    expected_rows = [{"url": url, "length": len(url)} for url in urls]

    assert "list the longest URLs" in cli.run_command("--help").stdout
    assert cli.get_json_rows("long-urls") == expected_rows
    text = cli.run_command("long-urls", "--min-length", len(urls[0])).stdout
    assert text == f"url: {urls[0]}\nlength: {len(urls[0])}\n\n"
    assert "min_length" in cli.run_command("long-urls", "--min-length=x", expected_status=2).stderr
    cli.run_command("export", "--report", "long-urls", "--format", "tsv", "--out", "output")
    table = (cli.working_directory / "output/long-urls.tsv").read_text()
    assert table.splitlines() == ["url\tlength", *(f"{url}\t{len(url)}" for url in urls)]

    console = Console(cli)
    first_page = console.get_json("long-urls")
    last_page = console.get_json("long-urls", after=first_page["next"])
    assert first_page["rows"] + last_page["rows"] == expected_rows
    json_lines = console.get("long-urls?format=jsonl").text.splitlines()
    assert list(map(json.loads, json_lines)) == expected_rows
    assert f"<p>{urls[1]} has {len(urls[1])}</p>" in console.get("long-urls").text
    assert '<a href="/long-urls">Long URLs</a>' in console.get("/").text
    cli.env["CRAWLSIGHT_TOKEN"] = console.token
    assert cli.get_json_rows("long-urls", "--server", console.url) == expected_rows

    # The report reads the table unfiltered, so only the shared redaction hides the secret URL.
    for path in "long-urls", "long-urls?format=jsonl", "export/csv?report=long-urls":
        text = console.get(path, headers={"Authorization": None}).text
        assert "(hidden)" in text and "Signature" not in text
