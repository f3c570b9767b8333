"""The sites, configuration and feeds of the recorded crawl, on which tests resume it."""

import errno
from base64 import b64encode
from contextlib import ExitStack, closing, contextmanager

from tests.support.cli import wait_until
from tests.support.documents import build_pdf, build_zip
from tests.support.feeds import create_acl_element, create_feed, create_feed_record
from tests.support.site import MockResponse, Site, build_page, build_redirect, build_text_response

# Stored URLs fix the addresses. The port is below the ranges that other tests and the kernel use.
PORT = 9471
ADDRESSES = ("127.94.71.1", "127.94.71.2", "127.94.71.3")
DOCS, SHOP, NEWS = (f"http://{address}:{PORT}" for address in ADDRESSES)
OPERATOR_TOKEN = "compatibility-operator-token"
ENVIRONMENT = {"STAFF_PASSWORD": "staff-password", "CRAWLSIGHT_OPERATOR_TOKEN": OPERATOR_TOKEN}

CONFIGURATION = f"""
start_urls = ["{DOCS}/"]
mode = "full"
do_not_crawl = ["/drafts/"]

[crawlers.shop]
start_urls = ["{SHOP}/"]
time_zone = "Europe/Berlin"
schedule = [{{day = "sat", start = "01:00", duration = "1m", action = "restart"}}]

[crawlers.news]
start_urls = ["{NEWS}/"]
mode = "continuous"

[collections.guides]
include = ["{DOCS}/guide/"]

[[credentials]]
url_prefix = "{DOCS}/staff/"
type = "basic"
username = "crawler"
password_env = "STAFF_PASSWORD"
"""

CONTENT_FEED = create_feed(
    create_acl_element(
        "permit group hr", url="smb://files/hr/", inheritance_type="child-overrides"
    ),
    create_acl_element("permit user alice", url=f"{DOCS}/staff/pay"),
    create_feed_record(
        "smb://files/hr/leave.txt",
        "Walrus leave lasts thirty days.",
        create_acl_element("deny user guest", inherit_from="smb://files/hr/"),
        {"title": "Leave policy"},
    ),
    create_feed_record(
        "smb://files/menu.txt", "The walrus menu.", displayurl="https://files.test/menu"
    ),
    datasource="handbook",
)
URL_FEED = create_feed(
    create_feed_record(f"{DOCS}/listed", meta={"owner": "library"}),
    datasource="catalog",
    feed_type="metadata-and-url",
)

# These three inputs wait on the bus, unconsumed, when the crawl is interrupted.
PENDING_RECRAWL_URL, PENDING_DISCOVERY_URL = f"{DOCS}/requested", f"{DOCS}/discovered"
PENDING_FEED_URL = "smb://files/pending.txt"
PENDING_FEED = create_feed(
    create_feed_record(PENDING_FEED_URL, "A narwhal in transit."), datasource="handbook"
)

CHAPTER_WORDS = "anchor ballast capstan davit ensign fathom galley halyard inlet jetty keel lagoon"
CHAPTER_PATHS = [f"/guide/{word}" for word in CHAPTER_WORDS.split()]


def create_page(title, *links, head=""):
    headers = {"ETag": f'"{title} {len(links)}"', "Last-Modified": "Tue, 05 Mar 2024 10:20:30 GMT"}
    return MockResponse(
        build_page(f"Notes about {title}.", *links, head=head, title=title), headers=headers
    )


def serve_staff_page(request):
    if request.headers["Authorization"] != f"Basic {b64encode(b'crawler:staff-password').decode()}":
        return MockResponse(status=401, headers={"WWW-Authenticate": 'Basic realm="staff"'})
    return create_page("walrus salaries")


def create_docs_routes(*, has_chapters):
    canonical_link = f'<link rel="canonical" href="{DOCS}/guide/intro">'
    linked_routes = {
        "/guide/intro": create_page("walrus habits", "/missing", "/drafts/one", "/blocked"),
        "/guide/intro-copy": create_page("walrus habits", "/missing", "/drafts/one", "/blocked"),
        "/print": create_page("printing", head=canonical_link),
        "/moved": build_redirect("/guide/intro", 301),
        "/hidden": create_page("hiding", head='<meta name="robots" content="noindex">'),
        "/staff/pay": serve_staff_page,
        "/tides.pdf": MockResponse(
            build_pdf("Tide tables", "Tides"), content_type="application/pdf"
        ),
        "/logs.zip": MockResponse(
            build_zip({"log.txt": b"The harbour log"}), content_type="application/zip"
        ),
    }
    if has_chapters:
        for path in CHAPTER_PATHS:
            linked_routes[path] = create_page(path.removeprefix("/guide/"))
    sitemap = f"""<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">
        <url><loc>{DOCS}/mapped</loc><lastmod>2024-03-05</lastmod></url></urlset>"""
    unlinked_names = ("mapped", "listed", "requested", "discovered")
    return {
        "/": create_page("documentation", *linked_routes),
        "/robots.txt": build_text_response("User-agent: *\nDisallow: /blocked\n"),
        "/sitemap.xml": MockResponse(sitemap, content_type="application/xml"),
        **linked_routes,
        **{f"/{name}": create_page(name) for name in unlinked_names},
    }


def create_shop_routes(*, has_products):
    """Without its products, most of the host is gone, so its removals are held."""
    products = {f"/{word}": create_page(f"{word} for sale") for word in CHAPTER_WORDS.split()}
    return {"/": create_page("shop", *products), **(products if has_products else {})}


def try_bind_site(address):
    try:
        return Site(address=address, port=PORT)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        return None


@contextmanager
def serve_sites():
    """Yields the sites in their final state. It waits while another test holds the addresses."""
    with ExitStack() as stack:
        docs, shop, news = (
            stack.enter_context(closing(wait_until(lambda address=address: try_bind_site(address))))
            for address in ADDRESSES
        )
        docs.routes = create_docs_routes(has_chapters=True)
        shop.routes = create_shop_routes(has_products=False)
        news.routes = {"/": create_page("news", "/storm"), "/storm": create_page("storm")}
        yield docs, shop, news
