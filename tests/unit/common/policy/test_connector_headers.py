"""Parsing of the response headers of Google's connectors."""

import random

import pytest

from crawlsight.common.policy.feeds.connector_headers import parse_headers
from tests.support.connectors import (
    PUBLIC,
    SECURE,
    create_acl_header,
    create_metadata_header,
)

URL = "http://connector.test/doc/a"
AMY_ACL, BOB_ACL = create_acl_header("permit user amy"), create_acl_header("permit user bob")


def parse_header_pairs(*headers, is_partial=False):
    lines_by_name = {}
    for name, value in headers:
        lines_by_name.setdefault(name.lower(), []).append(value)
    values = {name: "\n".join(lines) for name, lines in lines_by_name.items()}
    return parse_headers(URL, values, is_partial=is_partial)


def test_the_json_of_googles_library_is_parsed():
    entry = {"access": "deny", "scope": "group", "name": "CORP\\zoë", "namespace": "HR"}
    entry["case_sensitivity_type"] = "everything_case_insensitive"
    fields = {
        "inherit_from": "http://connector.test/doc/?x",
        "inheritance_type": "PARENT_OVERRIDES",
    }
    controls = ("X-Gsa-Doc-Controls", "display_url=http%3A%2F%2Fh%2Fa, crawl_once=true,lock=false")
    update = parse_header_pairs(
        create_acl_header(entries=[entry], **fields), controls, SECURE
    ).update
    [principal] = update.acl.principals
    assert principal.full_name == ("group", "HR", "CORP", "zoë")
    assert (principal.access, principal.is_case_sensitive) == ("deny", False)
    assert update.acl.inherit_from == fields["inherit_from"]
    assert update.acl.inheritance == "parent-overrides"
    assert (update.display_url, update.crawl_once, update.error) == ("http://h/a", True, "")


@pytest.mark.parametrize(
    "header",
    [
        ("X-Gsa-Serve-Security", "secur"),
        ("X-Gsa-Serve-Security", ""),
        ("X-Gsa-Doc-Controls", "acl"),
        ("X-Gsa-Doc-Controls", "acl=null"),
        ("X-Gsa-Doc-Controls", "acl=%FF"),
        ("X-Gsa-Doc-Controls", "acl=" + "%5B" * 50_000),
        ("X-Gsa-Doc-Controls", AMY_ACL[1].replace("acl=", "acls=")),
        ("X-Gsa-Doc-Controls", f"{AMY_ACL[1]}\n{BOB_ACL[1]}"),
        ("X-Gsa-Doc-Controls", f"acl=\n{AMY_ACL[1]}"),
        create_acl_header("permit user amy", "denny user bob"),
        create_acl_header("permit user amy", "deny user "),
        create_acl_header("permit user amy", inherits_from=URL),
        create_acl_header("permit user amy", inherit_from="no URL"),
        create_acl_header("permit user amy", inheritance_type="SIBLING"),
        create_acl_header(*["permit user amy"] * 10_001),
        create_metadata_header(("google:aclusers", "amy"), ("google:acldenyuser", "bob")),
        ("X-Gsa-External-Metadata", "google%3Aaclusers=amy,google%3Aacldenyus"),
        ("X-Gsa-External-Metadata", "google%3Aaclusers=amy%2"),
    ],
    ids=lambda header: header[1][-30:],
)
def test_a_malformed_header_permits_nobody_even_with_a_public_header(header):
    headers = [header] if header[0] == PUBLIC[0] else [PUBLIC, header]
    update = parse_header_pairs(*headers).update
    assert update.is_secured and update.error.startswith(header[0])
    assert update.acl.principals == [] and not update.acl.inherit_from


@pytest.mark.parametrize("seed", range(3))
def test_no_corruption_of_an_acl_makes_its_document_public(seed):
    generator = random.Random(seed)
    name, value = create_acl_header("permit group staff", "deny user bob", inherit_from=URL)
    for length in range(len("acl=") + 1, len(value)):
        assert parse_header_pairs((name, value[:length])).update.acl.principals == []
    for _ in range(300):
        index = generator.randrange(len(value))
        corrupted_value = value[:index] + generator.choice('%,="\n\xff{0') + value[index + 1 :]
        assert parse_header_pairs(PUBLIC, (name, corrupted_value)).update.is_secured
