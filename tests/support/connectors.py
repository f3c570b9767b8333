"""Responses as Google's connectors write them."""

import json
from urllib.parse import quote

from tests.support.site import MockResponse, build_page

SECURE, PUBLIC = ("X-Gsa-Serve-Security", "secure"), ("X-Gsa-Serve-Security", "public")
SKIP_CONTENT = ("X-Gsa-Skip-Updating-Content", "true")


def create_acl_header(*principals, **fields):
    """A principal is written "permit user alice"."""
    keys = ("access", "scope", "name")
    entries = [dict(zip(keys, text.split(" ", 2), strict=True)) for text in principals]
    return "X-Gsa-Doc-Controls", f"acl={quote(json.dumps({'entries': entries, **fields}), safe='')}"


def create_metadata_header(*pairs):
    items = (f"{quote(name, safe='')}={quote(value, safe='')}" for name, value in pairs)
    return "X-Gsa-External-Metadata", ",".join(items)


def create_reply(text, *headers, **options):
    return MockResponse(build_page(text, title=text), headers=list(headers), **options)
