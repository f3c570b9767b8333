"""The ACLs, metadata and links that Google's connectors send as response headers."""

from contextlib import closing

from crawlsight.reporter.projection.snapshot import ProjectionSnapshot
from crawlsight.reporter.search.full_text import SearchParameters, search_index
from tests.support.connectors import (
    PUBLIC,
    SECURE,
    SKIP_CONTENT,
    create_acl_header,
    create_metadata_header,
    create_reply,
)
from tests.support.documents import build_zip
from tests.support.feeds import create_acl_element, create_feed, create_feed_record
from tests.support.prerequisites import thorough_on_cluster
from tests.support.site import MockResponse

AMY_ACL, BOB_ACL = create_acl_header("permit user amy"), create_acl_header("permit user bob")
NO_ACL = ("X-Gsa-Doc-Controls", "acl=")


def find_permitted_users(cli, site, query="salary"):
    """Returns, for each path, the users whose search finds it, or "everyone"."""
    users_by_path = {}
    with closing(ProjectionSnapshot(cli.data_directory)) as snapshot:
        for user in "", "amy", "bob":
            for _, hit in search_index(snapshot, SearchParameters(q=query, user=user)):
                users_by_path.setdefault(hit.url.removeprefix(site.origin), []).append(user)
    return {
        path: "everyone" if "" in users else " ".join(users)
        for path, users in users_by_path.items()
    }


@thorough_on_cluster
def test_a_crawl_obeys_the_headers(any_cli, serve_site):
    site = serve_site({})
    many_users = [f"user-with-a-long-name-{number}" for number in range(1000)]
    metadata_acl = [("google:aclusers", name) for name in ["amy", "bob", *many_users]]
    headers_by_path = {
        "/list": [SECURE, AMY_ACL],
        "/list-alone": [AMY_ACL],
        "/no-list": [SECURE, NO_ACL],
        "/public": [PUBLIC, NO_ACL, create_metadata_header(("owner", "Zoë, HR"))],
        "/long": [create_acl_header(*(f"permit user {name}" for name in [*many_users, "bob"]))],
        "/older": [create_metadata_header(*metadata_acl, ("google:acldenyusers", "bob"))],
        "/cut": [PUBLIC, (AMY_ACL[0], AMY_ACL[1][:-9])],
        "/over-long": [create_acl_header(*["permit user amy"] * 5000)],
        "/child": [create_acl_header("deny user amy", inherit_from=site / "parent")],
        "/orphan": [create_acl_header("permit user amy", inherit_from=site / "missing")],
    }
    site.routes = {
        path: create_reply(f"salary {path}", *headers) for path, headers in headers_by_path.items()
    }
    parent_acl = create_acl_header(
        "permit user amy", "permit user bob", inheritance_type="CHILD_OVERRIDES"
    )
    site.routes["/parent"] = MockResponse(b"GIF89a", content_type="image/gif", headers=[parent_acl])
    site.routes["/a.zip"] = MockResponse(
        build_zip({"m.txt": "salary"}), content_type=None, headers=[BOB_ACL]
    )
    anchors = ",".join(f"a%2Cb={path.replace('/', '%2F')}" for path in site.routes)
    site.routes["/"] = MockResponse(headers=[PUBLIC, ("X-Gsa-External-Anchor", anchors)])

    records = any_cli.crawl_site(site)

    assert find_permitted_users(any_cli, site) == {
        "/list": "amy",
        "/list-alone": "amy",
        "/public": "everyone",
        "/long": "bob",
        "/older": "amy",
        "/child": "bob",
        "/a.zip!/m.txt": "bob",
    }
    assert [path for path, row in records.items() if row["title"]] == ["/public"]
    assert find_permitted_users(any_cli, site, "zoe") == {"/public": "everyone"}
    assert "X-Gsa-Doc-Controls" in any_cli.get_json_row("why", site / "cut")["explanation"]


def test_later_responses_change_and_remove_acls(cli, serve_site):
    etag, new_etag = ("ETag", '"1"'), ("ETag", '"2"')
    metadata = create_metadata_header(("owner", "kestrel"))
    # For each path: the first response's headers, the second response, and who may then read it.
    cases = {
        "/bare-304": ([SECURE, AMY_ACL], MockResponse(status=304), "amy"),
        "/304": ([SECURE, AMY_ACL], MockResponse(status=304, headers=[SECURE, BOB_ACL]), "bob"),
        "/304-secure": ([SECURE, AMY_ACL], MockResponse(status=304, headers=[SECURE]), "amy"),
        "/304-closes": ([PUBLIC], MockResponse(status=304, headers=[SECURE]), None),
        "/skip": (
            [AMY_ACL],
            MockResponse(status=204, headers=[SKIP_CONTENT, BOB_ACL, metadata]),
            "bob",
        ),
        "/changed": ([AMY_ACL], create_reply("salary changed", new_etag, BOB_ACL), "bob"),
        "/opened": ([AMY_ACL], create_reply("salary opened", new_etag, PUBLIC, NO_ACL), "everyone"),
        "/stripped": ([AMY_ACL], create_reply("salary stripped", new_etag), None),
        "/corrected": (
            [(metadata[0], "a=5%")],
            create_reply("salary 5", etag, metadata),
            "everyone",
        ),
        "/failing": ([AMY_ACL], MockResponse(status=500, headers=[PUBLIC]), "amy"),
        "/too-long": ([PUBLIC], MockResponse(headers=[(AMY_ACL[0], "acl=" + "x" * 300_000)]), None),
        "/damaged": (
            [PUBLIC],
            MockResponse("x", headers=[SECURE, ("Content-Encoding", "gzip")]),
            None,
        ),
    }
    site = serve_site(
        {path: create_reply(f"salary {path}", etag, *case[0]) for path, case in cases.items()}
    )
    cli.crawl_site(site.add_home_page())
    site.routes |= {path: reply for path, (_, reply, _) in cases.items()}

    records = cli.crawl_site(site)

    assert find_permitted_users(cli, site) == {
        path: case[2] for path, case in cases.items() if case[2]
    }
    assert find_permitted_users(cli, site, "kestrel") == {"/skip": "bob", "/corrected": "everyone"}
    assert records["/bare-304"]["http_status"] == 304
    requests = [request for request in site.request_log if request.path == "/304"]
    assert requests[1].headers.get("If-None-Match") == '"1"'


def test_feeds_and_headers_do_not_undo_each_others_security(cli, serve_site):
    site = serve_site(
        {"/header": create_reply("salary a", AMY_ACL), "/fed": create_reply("salary b", PUBLIC)}
    )
    site.routes["/replaced"] = create_reply("salary c", AMY_ACL)
    cli.crawl_site(site.add_home_page())

    def send_feed(*items, **header):
        (cli.working_directory / "feed.xml").write_text(create_feed(*items, **header))
        cli.run_command("feed", "feed.xml")

    records = (
        create_feed_record(site / "header"),
        create_feed_record(site / "fed", acl=create_acl_element("permit user bob")),
    )
    send_feed(*records, feed_type="metadata-and-url")
    send_feed(create_feed_record(site / "replaced", "salary fed", authmethod="ntlm"))
    cli.crawl_site(site)
    assert find_permitted_users(cli, site) == {"/header": "amy", "/fed": "bob"}
