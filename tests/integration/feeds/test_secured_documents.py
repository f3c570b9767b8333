"""Access control of the documents and pages that feeds secure, end to end."""

import pytest

from tests.support.cli import wait_until
from tests.support.console import Console
from tests.support.documents import build_zip
from tests.support.feeds import (
    create_acl_element,
    create_feed,
    create_feed_record,
    post_feed,
    search_urls,
)
from tests.support.site import MockResponse, build_page

TOKENS = {"CRAWLSIGHT_OPERATOR_TOKEN": "o" * 16, "CRAWLSIGHT_VIEWER_TOKEN": "v" * 16}
DB_URL = "db://crm/a?id=1"
HTTPS_URL = "https://intranet.test/b"
SMB_URL = "smb://files/c d.docx"
SECRET_PAGE = "<title>Zanzibar plan</title><p>The zanzibar figures are ordinary."
ZIP = MockResponse(
    build_zip({"inside.txt": b"zanzibar inside"}), headers={"Content-Type": "application/zip"}
)


@pytest.fixture
def secured_console(cli, serve_site):
    """A console with secured text in feed documents, a listed page and a listed archive."""
    cli.env |= TOKENS
    site = serve_site(
        {"/": build_page("front ordinary", "/a.zip"), "/a.zip": ZIP, "/pay": SECRET_PAGE}
    )
    cli.write_config(f'start_urls = ["{site / ""}"]')
    console = Console(cli, "serve")
    console.headers["Authorization"] = f"Bearer {'o' * 16}"
    wait_until(lambda: search_urls(console, "zanzibar"))
    child_acl = create_acl_element(inherit_from="smb://files/")
    parent_acl = create_acl_element(
        "permit group eng", url="smb://files/", inheritance_type="child-overrides"
    )
    documents = [
        create_feed_record(
            DB_URL, SECRET_PAGE, child_acl, {"note": "zanzibar"}, mimetype="text/html"
        ),
        create_feed_record(HTTPS_URL, "zanzibar ordinary", authmethod="httpbasic"),
    ]
    post_feed(
        console,
        create_feed(parent_acl, *documents, create_feed_record("db://open/1", "ordinary text")),
    )
    pages = [create_feed_record(site / path, acl=child_acl) for path in ("pay", "a.zip")]
    post_feed(console, create_feed(*pages, datasource="web"))
    return console, site


def test_no_route_shows_secured_text_to_a_viewer(secured_console):
    console, site = secured_console
    urls = [DB_URL, site / "a.zip!/inside.txt", site / "pay"]
    assert search_urls(console, "zanzibar", group="eng") == urls
    assert search_urls(console, "zanzibar") == search_urls(console, "zanzibar", user="eng") == []
    assert "( Default ) :: eng" in console.get("why", params={"url": DB_URL}).text
    scores = [row["score"] for row in console.get_json("search", q="ordinary")["rows"]]
    records = [
        create_feed_record(f"db://s/{n}", "ordinary", create_acl_element()) for n in range(9)
    ]
    post_feed(console, create_feed(*records, datasource="more"))
    new_scores = [row["score"] for row in console.get_json("search", q="ordinary")["rows"]]
    # PageRank changes the scores slightly. A shared index would cut the term's weight severalfold.
    assert new_scores == pytest.approx(scores, rel=0.1)

    console.headers["Authorization"] = f"Bearer {'v' * 16}"
    for identity in {"user": "amy"}, {"group": "eng"}:
        assert console.get("search", params={"q": "zanzibar", **identity}).status_code == 403
    report_paths = [
        "",
        "search?q=zanz%69bar+-x",
        "search?q=ordinary",
        "search?q=v:pay",
        "diet",
        "stranded",
    ]
    report_paths += [
        "urls",
        "tree",
        "duplicates",
        "broken",
        "types",
        "feeds",
        "whatif?do_not_crawl=/",
    ]
    report_paths += [f"export/{kind}" for kind in ("csv", "tsv", "jsonl", "warc")]
    cases = [(path, {}) for path in report_paths]
    cases += [
        (path, {"url": url}) for path in ("why", "cached", "preview") for url in [*urls, HTTPS_URL]
    ]
    for path, parameters in cases:
        for output_format in "html", "json":
            response = console.get(path, params=parameters | {"format": output_format})
            assert response.status_code == (404 if path in ("cached", "preview") else 200), path
            text = response.text.lower().replace("zanzibar -x", "").replace("zanzibar%20-x", "")
            assert "zanzibar" not in text, (path, parameters)
    assert console.get_json("search", q="zanzibar") == console.get_json("search", q="unheardof")


def test_an_acl_change_applies_at_once_and_never_makes_a_document_public_by_accident(
    secured_console,
):
    console, site = secured_console
    parent_acl = create_acl_element(
        "permit group hr", "deny user bob", url="smb://files/", inheritance_type="parent-overrides"
    )
    post_feed(console, create_feed(parent_acl))
    assert search_urls(console, "zanzibar", group="eng") == []
    assert len(search_urls(console, "zanzibar", user="amy", group=["x", "hr"])) == 3
    assert search_urls(console, "zanzibar", user="bob", group="hr") == []

    # A metadata update, an ACL that precedes its document, and deleted ACLs.
    post_feed(
        console,
        create_feed(
            create_feed_record(DB_URL, meta={"note": "new"}),
            create_acl_element("permit user cy", url=SMB_URL),
        ),
    )
    post_feed(console, create_feed(create_feed_record(SMB_URL, "zanzibar late")))
    assert DB_URL in search_urls(console, "zanzibar new", group="hr")
    assert search_urls(console, "late", user="cy")
    post_feed(
        console,
        create_feed(
            create_acl_element(url=SMB_URL), create_acl_element(url="smb://files/"), action="delete"
        ),
    )
    assert search_urls(console, "zanzibar") == []
    assert search_urls(console, "zanzibar", user="cy", group="hr") == []
    assert "no feed has given its parent list" in console.get_json("why", url=DB_URL)["explanation"]

    # A new version without an ACL is public, and a full feed deletes its datasource's ACLs.
    post_feed(
        console,
        create_feed(
            create_feed_record(DB_URL, "zanzibar opened"),
            create_acl_element("permit user cy", url=SMB_URL),
        ),
    )
    assert search_urls(console, "zanzibar") == [DB_URL]
    post_feed(
        console, create_feed(create_feed_record(SMB_URL, "zanzibar opened"), feed_type="full")
    )
    assert search_urls(console, "zanzibar") == [SMB_URL.replace(" ", "%20")]
    assert console.get_json("why", url=site / "pay")["secured"]
