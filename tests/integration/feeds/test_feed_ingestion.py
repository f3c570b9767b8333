"""Feeds, end to end."""

import base64
import gzip
import shutil
from pathlib import Path

import requests

from tests.support.cli import get_reasons, wait_until
from tests.support.console import Console
from tests.support.feeds import (
    create_acl_element,
    create_element,
    create_feed,
    create_feed_record,
    encode_multipart,
    post_feed,
    search_urls,
)
from tests.support.prerequisites import thorough_on_cluster
from tests.support.simulation import Simulation
from tests.support.site import build_page

SAMPLES = Path(__file__).parents[2] / "unit/indexer/parsers/samples"
TOKENS = {"CRAWLSIGHT_OPERATOR_TOKEN": "o" * 16, "CRAWLSIGHT_VIEWER_TOKEN": "v" * 16}
DB_URL = "db://crm/a?id=1"
HTTPS_URL = "https://intranet.test/b"
SMB_URL = "smb://files/c d.docx"


def create_base64_record(url, sample_name):
    text = base64.b64encode((SAMPLES / sample_name).read_bytes()).decode()
    return create_element(
        "record", create_element("content", text, encoding="base64binary"), url=url
    )


def test_feeds_add_update_delete_and_replace_on_both_back_ends(any_cli):
    console = Console(any_cli, "serve")
    bulk_records = [
        create_feed_record(f"http://h{n % 7}.test/{n}", f"bulk {n}") for n in range(450)
    ]
    first = create_feed_record(
        DB_URL, "apple", meta={"Title": "Crop", "by": "Zoë"}, displayurl="http://crm.test/1"
    )
    html = create_feed_record(
        HTTPS_URL, "<title>Bee</title><a href=/x>honey</a>", mimetype="text/html"
    )
    result = post_feed(
        console,
        create_feed(
            first,
            html,
            create_base64_record(SMB_URL, "harbour.docx"),
            *bulk_records,
            feed_type="full",
        ),
    )
    assert (result["state"], result["added"], result["not_indexed"]) == ("applied", 453, 0)
    post_feed(console, create_feed(create_feed_record("db://other/1", "apple"), datasource="other"))
    [hit] = console.get_json("search", q="zoe")["rows"]
    assert (hit["url"], hit["title"], hit["display_url"]) == (DB_URL, "Crop", "http://crm.test/1")
    why = console.get_json("why", url=DB_URL)
    assert (why["feed_type"], why["datasource"], why["reason"]) == ("full", "docs", "indexed")
    assert why["display_url"] == "http://crm.test/1" and why["metadata"]["by"] == ["Zoë"]
    assert search_urls(console, "harbour") == [SMB_URL.replace(" ", "%20")]
    assert console.get_json("status")["found"] == console.get_json("status")["indexed"] == 454

    encrypted_record = create_base64_record("db://crm/locked", "locked.pdf")
    result = post_feed(
        console,
        create_feed(
            create_feed_record(DB_URL, "apricot"),
            create_feed_record(HTTPS_URL, action="delete"),
            encrypted_record,
        ),
    )
    assert [row["reason"] for row in result["not_indexed_sample"]] == ["conversion_failed"]
    assert search_urls(console, "apple") == ["db://other/1"]
    assert search_urls(console, "apricot") == [DB_URL]
    assert search_urls(console, "honey") == search_urls(console, "zoe") == []
    assert console.get_json("why", url=DB_URL)["change"] == "changed"
    assert console.get_json("why", url=HTTPS_URL)["reason"] == "deleted"

    full_feed = create_feed(create_feed_record(HTTPS_URL, "honey again"), feed_type="full")
    assert "line 6: the feed is truncated" in post_feed(console, full_feed[:-30], 400)["error"]
    assert console.get_json("status")["indexed"] == 453
    post_feed(console, full_feed)
    indexed_urls = {url for url, row in any_cli.read_records().items() if row["indexed"]}
    assert indexed_urls == {HTTPS_URL, "db://other/1"}

    # Feeds that nobody waits for are applied in order, the full one among them.
    for number in range(12):
        xml = create_feed(
            create_feed_record(f"db://crm/{number % 5}", f"round{number}"),
            feed_type="full" if number == 8 else "incremental",
        )
        assert console.post("xmlfeed", {"data": xml}).text == "Success"
    wait_until(
        lambda: (
            console.get_json("feeds")["rows"][0]["feeds"][0]["state"] == "applied"
            and search_urls(console, "round11")
        )
    )
    assert [n for n in range(12) if search_urls(console, f"round{n}")] == [8, 9, 10, 11]

    docs, other = console.get_json("feeds")["rows"]
    assert (docs["indexed"], other["indexed"], len(docs["feeds"])) == (4, 1, 16)
    states = [feed["state"] for feed in docs["feeds"]]
    assert states[-4:] == ["applied", "refused", "applied", "applied"]
    assert "truncated" in console.get("feeds?datasource=docs").text
    assert console.get_json("urls", datasource="other")["total"] == 1


def test_the_command_needs_no_crawl_and_reports_are_rebuilt_with_their_acls(cli):
    feed_path = cli.working_directory / "feed.xml"
    record = create_feed_record(DB_URL, "apple", create_acl_element("permit user amy"))
    truncated_xml = create_feed(record, feed_type="full")[:-9]
    feed_path.write_text(truncated_xml)
    stderr = cli.run_command("feed", feed_path, expected_status=2).stderr
    assert "line 8: the feed is truncated inside <gsafeed>" in stderr
    assert not cli.data_directory.path.exists()
    feed_path.write_text(truncated_xml + "gsafeed>")
    assert "1 record, 0 deletes, 1 access list" in cli.run_command("feed", feed_path).stdout
    shutil.rmtree(cli.data_directory.reports_directory)
    feed_path.write_text(create_feed(create_feed_record(HTTPS_URL, "apple")))
    cli.run_command("feed", feed_path)
    assert cli.search_urls("apple") == [HTTPS_URL]
    assert len(cli.get_json_rows("search", "apple", "--user", "amy")) == 2
    assert "permitted users   ( Default ) :: amy" in cli.run_command("why", DB_URL).stdout
    assert "docs: 2 indexed (1 secured)" in cli.run_command("feeds").stdout


@thorough_on_cluster
def test_listed_urls_are_crawled_with_their_metadata_and_survive_a_full_crawl(any_cli, serve_site):
    routes = {"/": build_page("front", "/linked", "/taken"), "/linked": build_page("linked text")}
    routes |= {"/taken": build_page("crawled words"), "/lone": build_page("lone text", "/behind")}
    site = serve_site(
        routes | {"/behind": build_page("behind text"), "/once": build_page("once text")}
    )
    cli = any_cli
    feed_path = cli.working_directory / "feed.xml"
    cli.crawl_site(site)
    listed_records = [
        create_feed_record(site / "lone?utm_source=x#top", meta={"team": "falcon"}),
        create_feed_record(site / "once", crawl_once="true"),
        create_feed_record(site / "linked", acl=create_acl_element("permit user amy")),
        create_feed_record("http://elsewhere.test/"),
    ]
    feed_path.write_text(
        create_feed(*listed_records, datasource="sites", feed_type="metadata-and-url")
    )
    [outside] = cli.get_json_row("feed", feed_path)["not_indexed_sample"]
    assert outside["reason"] == "out_of_scope" and len(site.get_request_times("/linked")) == 1
    assert cli.search_urls("falcon lone", site) == ["/lone"]
    assert cli.search_urls("linked text", site) == []
    feed_path.write_text(create_feed(create_feed_record(site / "taken", "fed words")))
    cli.run_command("feed", feed_path)

    records = cli.crawl_site(site, "--restart")
    assert records["/lone"]["feed_type"] == "metadata-and-url"
    assert all(records[path]["indexed"] for path in ("/lone", "/behind", "/once", "/taken"))
    assert len(site.get_request_times("/once")) == len(site.get_request_times("/taken")) == 1
    assert cli.search_urls("fed words", site) == ["/taken"]
    assert cli.search_urls("crawled", site) == []
    assert cli.get_json_rows("stranded") == [] and records["/linked"]["secured"]

    feed_path.write_text(
        create_feed(
            create_feed_record(site / "lone"),
            create_feed_record(site / "taken"),
            action="delete",
            datasource="web",
        )
    )
    cli.run_command("feed", feed_path)
    assert cli.search_urls("lone", site) == cli.search_urls("fed", site) == []
    reasons = get_reasons(cli.crawl_site(site, "--restart"))
    assert (reasons["/lone"], reasons["/behind"], reasons["/taken"]) == (
        "deleted",
        "deleted",
        "indexed",
    )
    assert cli.search_urls("crawled words", site) == ["/taken"]


def test_only_an_operator_or_a_listed_address_may_feed_and_success_is_durable(cli):
    cli.write_config('feed_addresses = ["127.0.0.2/31"]')
    (cli.working_directory / "empty.xml").write_text(create_feed())
    cli.run_command("feed", "empty.xml")
    cli.env |= TOKENS
    console = Console(cli)
    xml = create_feed(
        create_feed_record(DB_URL, "apple"), datasource="header", feed_type="full"
    ).encode()
    body = encode_multipart([("data", xml), ("datasource", b"field"), ("feedtype", b"incremental")])

    def post_form(source="127.0.0.1", **headers):
        """As Google's client does: gzipped and chunked, with no credentials."""
        headers |= {"Content-Type": "multipart/form-data; boundary=<<", "Content-Encoding": "gzip"}
        adapter = requests.adapters.HTTPAdapter()
        adapter.init_poolmanager(1, 1, source_address=(source, 0))
        console.mount("http://", adapter)
        return console.post("xmlfeed", iter([gzip.compress(body)]), headers=headers)

    assert post_form().status_code == 401
    assert post_form(Authorization=f"Bearer {'v' * 16}").status_code == 403
    assert post_form(**{"X-Forwarded-For": "127.0.0.2"}).status_code == 401
    assert post_form("127.0.0.2", Origin="http://other.test").status_code == 403
    response = post_form("127.0.0.2")
    cli.close()
    assert (response.status_code, response.text) == (200, "Success")
    assert response.headers["content-type"].startswith("text/plain")

    console = Console(cli)
    console.headers["Authorization"] = f"Bearer {'o' * 16}"
    form = {"data": create_feed(create_feed_record(HTTPS_URL, "apple"))}
    assert console.post("xmlfeed", form).text == "Success"
    wait_until(lambda: search_urls(console, "apple") == [DB_URL, HTTPS_URL])
    why = console.get_json("why", url=DB_URL)
    assert (why["datasource"], why["feed_type"]) == ("field", "incremental")
    response = console.post("apply", {"file": 'feed_addresses = ["0.0.0.0/0"]'})
    assert "feed_addresses cannot be changed through the console" in response.text
    cli.env["CRAWLSIGHT_TOKEN"] = "o" * 16
    (cli.working_directory / "more.xml").write_text(
        create_feed(create_feed_record(SMB_URL, "cherry"))
    )
    assert cli.get_json_row("feed", "more.xml", "--server", console.url)["state"] == "applied"
    assert len(search_urls(console, "cherry")) == 1


def test_a_feed_that_waits_for_a_paused_crawler_is_reported_as_stored(cli, serve_site):
    site = serve_site({})
    with Simulation(
        cli.data_directory.path, f'start_urls = ["{site / ""}"]', {}, is_serving=True
    ) as simulation:
        simulation.send_command("pause")
        simulation.run_step()
    (cli.working_directory / "feed.xml").write_text(
        create_feed(create_feed_record(site / "a"), datasource="web")
    )
    stderr = cli.run_command("feed", "feed.xml", expected_status=1).stderr
    assert "The feed is stored; do not send it again." in stderr and "is paused" in stderr
