"""Group feeds, and the other routes that Google's connectors call."""

from crawlsight.common.policy.feeds.groups import MEMBERS_PER_ROW
from tests.support.console import Console
from tests.support.feeds import (
    create_acl_element,
    create_feed,
    create_feed_record,
    create_group_feed,
    post_feed,
    search_urls,
)


def post_groups(console, xml, **fields):
    form = {name: (None, value) for name, value in {**fields, "data": xml}.items() if value}
    response = console.post("xmlgroups?wait=true", files=form)
    assert (response.status_code, response.text) == (200, "Success")


def test_search_uses_the_memberships_that_group_feeds_give(any_cli):
    console = Console(any_cli, "serve")
    permitted = create_feed_record("x:hr", "salary", create_acl_element("permit group CORP\\hr"))
    denied = create_feed_record(
        "x:staff", "salary", create_acl_element("permit group staff", "deny group interns")
    )
    post_feed(console, create_feed(permitted, denied))

    def find_urls(user):
        return search_urls(console, "salary", user=user)

    filler_members = [f"user filler{number}" for number in range(2 * MEMBERS_PER_ROW)]
    groups = {
        "CORP\\hr": ["user amy", "group staff-council"],
        "staff-council": ["user cy", "group CORP\\hr"],
        "staff": [*filler_members, "group CORP\\hr", "user bob", "user dee"],
        "interns": ["user dee"],
    }
    # A connector gives its groups and its documents the same source name.
    post_groups(console, create_group_feed(groups), groupsource="docs")
    assert find_urls("amy") == find_urls("cy") == ["x:hr", "x:staff"]
    assert find_urls("bob") == search_urls(console, "salary", group="staff") == ["x:staff"]
    assert find_urls("dee") == find_urls("AMY") == find_urls("staff") == []
    [source] = console.get_json("feeds", datasource="groups:docs")["rows"]
    assert source["feeds"][0]["groups"] == 4 and "Groups" in console.get("feeds").text

    smaller_feed = create_group_feed({"staff": ["user Amy"]}, "EVERYTHING_CASE_INSENSITIVE")
    post_groups(console, smaller_feed, groupsource="docs-FULL1", feedtype="incremental")
    assert find_urls("bob") == [] and find_urls("AMY") == ["x:staff"]
    post_groups(console, create_group_feed({}), groupsource="docs", feedtype="full")
    assert find_urls("amy") == ["x:staff"] and find_urls("cy") == []
    post_groups(console, "", cleanup="docs-FULL1")
    assert find_urls("amy") == []
    assert search_urls(console, "salary", group="staff") == ["x:staff"]


def test_feed_addresses_admit_a_connector_that_has_no_token(cli):
    (cli.working_directory / "groups.xml").write_text(create_group_feed({"hr": ["user amy"]}))
    assert "groups:default: 1 group." in cli.run_command("feed", "groups.xml").stdout
    console = Console(cli, signed_in=False)

    def get_status_codes():
        form = {"groupsource": "ldap", "data": create_group_feed({})}
        responses = [console.get("getbacklogcount"), console.get("xmlfeed")]
        responses.append(console.post("xmlgroups?wait=true", form))
        return [response.status_code for response in responses]

    assert get_status_codes() == [401, 401, 401]
    cli.write_config('feed_addresses = ["127.0.0.1"]')
    cli.run_command("apply")
    assert console.get("getbacklogcount").text == "0"
    assert get_status_codes() == [200, 400, 200]
