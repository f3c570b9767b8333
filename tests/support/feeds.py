"""Builds the XML of feeds, and posts it to a console."""

from xml.sax.saxutils import escape, quoteattr

DOCTYPE = '<!DOCTYPE gsafeed PUBLIC "-//Google//DTD GSA Feeds//EN" "gsafeed.dtd">'


def create_element(tag, inner_xml="", **attributes):
    """Omits empty attributes. An underscore in an attribute's name becomes a hyphen."""
    attribute_xml = "".join(
        f" {name.replace('_', '-')}={quoteattr(value)}"
        for name, value in attributes.items()
        if value
    )
    return f"<{tag}{attribute_xml}>{inner_xml}</{tag}>"


def create_feed(*items, datasource="docs", feed_type="incremental", action=None):
    header = create_element(
        "header", create_element("datasource", datasource) + create_element("feedtype", feed_type)
    )
    group = create_element("group", "\n" + "".join(f"{item}\n" for item in items), action=action)
    prolog = f'<?xml version="1.0" encoding="UTF-8"?>\n{DOCTYPE}'
    return f"{prolog}\n<gsafeed>\n{header}\n{group}\n</gsafeed>\n"


def create_feed_record(url, text=None, acl="", meta=None, mimetype="text/plain", **attributes):
    meta_xml = "".join(
        create_element("meta", name=name, content=value) for name, value in (meta or {}).items()
    )
    inner_xml = acl + (meta_xml and create_element("metadata", meta_xml))
    inner_xml += "" if text is None else create_element("content", escape(text))
    return create_element("record", inner_xml, url=url, mimetype=mimetype, **attributes)


def create_acl_element(*principals, **attributes):
    """A principal is written "permit user alice"."""
    parts = (principal.split(" ", 2) for principal in principals)
    inner_xml = "".join(
        create_element("principal", name, access=access, scope=scope)
        for access, scope, name in parts
    )
    return create_element("acl", inner_xml, **attributes)


def create_group_feed(members_by_group, case="EVERYTHING_CASE_SENSITIVE"):
    """Uses the format of Google's client. A member is written "user alice"."""
    memberships = ""
    for group, members in members_by_group.items():
        principals = "".join(
            create_element("principal", name, scope=scope.upper(), case_sensitivity_type=case)
            for scope, name in (member.split(" ", 1) for member in members)
        )
        group_principal = create_element("principal", group, namespace="Default", scope="GROUP")
        memberships += create_element(
            "membership", group_principal + create_element("members", principals)
        )
    doctype = '<!DOCTYPE xmlgroups PUBLIC "-//Google//DTD GSA Feeds//EN" "">'
    return f'<?xml version="1.0"?>\n{doctype}\n{create_element("xmlgroups", memberships)}\n'


def post_feed(console, xml, status=200):
    """Returns the JSON result once the feed is searchable."""
    response = console.post(
        "xmlfeed?wait=true&format=json", xml.encode(), headers={"Content-Type": "application/xml"}
    )
    assert response.status_code == status, response.text
    return response.json()


def search_urls(console, query, **identity):
    return sorted(row["url"] for row in console.get_json("search", q=query, **identity)["rows"])


def encode_multipart(fields):
    """Uses the boundary `<<`, as Google's client does. `fields` has (name, bytes) pairs."""
    head = b'--<<\r\nContent-Disposition: form-data; name="%b"\r\nContent-Type: text/plain\r\n\r\n'
    parts = [head % name.encode() + value + b"\r\n" for name, value in fields]
    return b"".join(parts) + b"--<<--\r\n"
