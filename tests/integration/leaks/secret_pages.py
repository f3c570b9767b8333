"""Each kind of page whose text must not be disclosed, with a marker word of its own.

To add a kind, write one function with `@register_kind`. It returns the page's URL.
"""

import re
from dataclasses import dataclass, field
from pathlib import Path

from tests.support import connectors
from tests.support.documents import build_pdf, build_zip
from tests.support.feeds import create_acl_element, create_feed_record
from tests.support.site import MockResponse, Site, build_page, build_redirect

# Every page has this word, so one search reaches them all.
COMMON_WORD = "memorandum"
# Every HTML page has this word, only in its boilerplate.
FOOTER_WORD = "colophon"
PUBLIC_MARKER = "zqpublic"
# Part of each secret URL. Only an operator may see it.
URL_TOKEN = "zqtoken"
PASSWORD = "zqpassword"
READER = "amy"
MARKER_PATTERN = re.compile(rb"zq[a-z]+marker")
KINDS = {}


@dataclass
class Scenario:
    """The site is crawled, gets `later_routes`, and is crawled again.

    Then `later_toml` is applied, `feed_items` are fed, and `purged_prefixes` purged.
    """

    site: Site
    other_site: Site
    directory: Path
    start_urls: list = field(default_factory=list)
    home_links: list = field(default_factory=list)
    later_routes: dict = field(default_factory=dict)
    later_toml: str = ""
    feed_items: list = field(default_factory=list)
    purged_prefixes: list = field(default_factory=list)

    def add_page(self, path, response):
        self.site.routes[path] = response
        self.home_links.append(path)
        return self.site / path

    def create_credential(self, path):
        login = 'type = "bearer"\ntoken_env = "STAFF_TOKEN"'
        return f'[[credentials]]\nurl_prefix = "{self.site / path}"\n{login}\n'


@dataclass(frozen=True)
class Kind:
    create_page: object
    marker: str
    # It is public during the first crawl, whose events may therefore hold its title.
    starts_public: bool = False
    # READER finds it by searching as that user.
    is_readable: bool = False
    is_stored: bool = True
    # An operator gets it with include_secured.
    is_exportable: bool = True


def register_kind(**properties):
    def add_kind(create_page):
        name = create_page.__name__.removeprefix("create_")
        KINDS[name] = Kind(create_page, f"zq{name.replace('_', '')}marker", **properties)
        return create_page

    return add_kind


def create_html(marker, head=""):
    """Has the marker in its title, description, metadata, heading, text, link text and footer."""
    body = f'<h1>{marker}</h1> {COMMON_WORD} {marker} <a href="/missing">{marker}</a>'
    description = f'<meta name="description" content="{marker}">'
    description += f'<meta property="og:site_name" content="site {marker}">'
    description += f'<script type="application/ld+json">{{"author": "by {marker}"}}</script>'
    body = f"<main>{body}</main><footer>{FOOTER_WORD} {marker}</footer>"
    return build_page(body, title=marker, head=description + head)


def create_pdf(marker):
    return MockResponse(
        build_pdf(f"{COMMON_WORD} {marker}", title=marker), content_type="application/pdf"
    )


def create_archive(marker):
    return MockResponse(
        build_zip({"member.html": create_html(marker)}), content_type="application/zip"
    )


def add_target(scenario, path, response):
    scenario.other_site.routes[path] = response
    return scenario.other_site / path


@register_kind()
def create_credential_page(scenario, marker):
    scenario.add_page("/staff/copy", create_html(marker))
    return scenario.add_page("/staff/a", create_html(marker))


@register_kind()
def create_credential_pdf(scenario, marker):
    return scenario.add_page("/staff/a.pdf", create_pdf(marker))


@register_kind()
def create_credential_member(scenario, marker):
    return scenario.add_page("/staff/a.zip", create_archive(marker)) + "!/member.html"


@register_kind(is_exportable=False)
def create_credential_noindex(scenario, marker):
    head = f'<meta name="robots" content="noindex, {marker}">'
    return scenario.add_page("/staff/noindex", create_html(marker, head))


@register_kind(starts_public=True)
def create_late_credential_pdf(scenario, marker):
    scenario.later_toml += scenario.create_credential("/late/")
    return scenario.add_page("/late/a.pdf", create_pdf(marker))


@register_kind()
def create_redirect_target(scenario, marker):
    url = add_target(scenario, f"/pay?Signature={URL_TOKEN}", create_html(marker))
    scenario.site.routes[f"/hop?t={URL_TOKEN}"] = build_redirect(url)
    scenario.add_page("/staff/pay", build_redirect(f"/hop?t={URL_TOKEN}"))
    return url


@register_kind()
def create_meta_refresh_target(scenario, marker):
    url = add_target(scenario, f"/{URL_TOKEN}/a.zip", create_archive(marker))
    head = f'<meta http-equiv="refresh" content="0; url={url}">'
    scenario.add_page("/staff/meta", build_page("moved", head=head))
    return f"{url}!/member.html"


@register_kind()
def create_refresh_header_target(scenario, marker):
    url = add_target(scenario, f"/files/{URL_TOKEN}.pdf", create_pdf(marker))
    scenario.add_page(
        "/staff/refresh", MockResponse(build_page("wait"), headers={"Refresh": f"0; url={url}"})
    )
    return url


@register_kind()
def create_signed_link_target(scenario, marker):
    url = add_target(scenario, f"/attachment?X-Amz-Signature={URL_TOKEN}", create_html(marker))
    broken_url = scenario.other_site / f"/expired?sig={URL_TOKEN}"
    scenario.add_page("/staff/attachments", build_page("attachments", url, broken_url))
    return url


@register_kind(starts_public=True, is_readable=True)
def create_page_with_fed_list(scenario, marker):
    url = scenario.add_page("/listed", create_html(marker))
    scenario.feed_items.append(create_acl_element(f"permit user {READER}", url=url))
    return url


@register_kind(starts_public=True, is_exportable=False)
def create_noindex_page_with_fed_list(scenario, marker):
    head = f'<meta name="robots" content="noindex, {marker}">'
    url = scenario.add_page("/listed-noindex", create_html(marker, head))
    scenario.feed_items.append(create_acl_element(f"permit user {READER}", url=url))
    return url


@register_kind(is_readable=True)
def create_fed_document(scenario, marker):
    metadata = {"title": marker, "owner": marker}
    permit = create_acl_element(f"permit user {READER}")
    scenario.feed_items.append(
        create_feed_record("db://hr/1", f"{COMMON_WORD} {marker}", permit, metadata)
    )
    return "db://hr/1"


@register_kind()
def create_fed_document_without_list(scenario, marker):
    html = create_html(marker)
    scenario.feed_items.append(
        create_feed_record("db://hr/2", html, mimetype="text/html", authmethod="ntlm")
    )
    return "db://hr/2"


@register_kind(is_readable=True)
def create_connector_page(scenario, marker):
    permit = connectors.create_acl_header(f"permit user {READER}")
    metadata = connectors.create_metadata_header(("owner", marker))
    return scenario.add_page(
        "/doc/1", MockResponse(create_html(marker), headers=[permit, metadata])
    )


@register_kind()
def create_malformed_connector_page(scenario, marker):
    headers = [connectors.PUBLIC, ("X-Gsa-External-Metadata", f"owner={marker},{marker}")]
    return scenario.add_page("/doc/2", MockResponse(create_html(marker), headers=headers))


@register_kind()
def create_file(scenario, marker):
    share = scenario.directory / "share"
    share.mkdir()
    (share / "a.html").write_text(create_html(marker))
    scenario.start_urls.append(f"{share.as_uri()}/")
    return (share / "a.html").as_uri()


@register_kind(starts_public=True, is_exportable=False)
def create_forbidden_pdf(scenario, marker):
    scenario.later_routes["/forbidden.pdf"] = MockResponse(status=403)
    return scenario.add_page("/forbidden.pdf", create_pdf(marker))


@register_kind(starts_public=True, is_exportable=False)
def create_forbidden_member(scenario, marker):
    scenario.later_routes["/forbidden.zip"] = MockResponse(status=403)
    return scenario.add_page("/forbidden.zip", create_archive(marker)) + "!/member.html"


@register_kind(starts_public=True, is_exportable=False)
def create_unauthorized_page(scenario, marker):
    scenario.later_routes["/unauthorized"] = MockResponse(status=401)
    return scenario.add_page("/unauthorized", create_html(marker))


@register_kind(starts_public=True, is_stored=False, is_exportable=False)
def create_purged_pdf(scenario, marker):
    scenario.purged_prefixes.append(scenario.site / "/purged/")
    return scenario.add_page("/purged/a.pdf", create_pdf(marker))
