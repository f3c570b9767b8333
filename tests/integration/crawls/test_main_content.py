"""Changes and duplicates go by a page's content, and not by its template."""

import pytest

PROSE = "Submit each receipt within thirty days, and keep a copy for the auditors. " * 3


def build_site_page(content, menu_paths=("a", "b"), footer="", sidebar=""):
    links = "".join(f"<li><a href='/{path}'>Entry {path}</a>" for path in menu_paths)
    return f"""<title>Handbook</title><meta name=csrf-token content="{footer}">
        <nav><ul>{links}</ul></nav><main><p>{content}. {PROSE}</p></main>
        <aside><p>{sidebar}</p></aside><footer>{footer}</footer>"""


def test_only_a_change_of_the_main_content_counts(cli, serve_site):
    site = serve_site(
        {
            "/": build_site_page("Edited 3 minutes ago", footer="10:00"),
            "/a": build_site_page("Apples", sidebar="Sunny"),
            "/b": build_site_page("Bananas"),
        }
    )
    cli.crawl_site(site)
    menu_paths = ("a", "b", "c")
    site.routes["/"] = build_site_page("Edited 2 hours ago", menu_paths, footer="12:00")
    site.routes["/a"] = build_site_page("Apples", sidebar="Rainy")
    site.routes["/b"] = build_site_page("Blueberries")
    site.routes["/c"] = build_site_page("Cherries")
    changes = {path: record["change"] for path, record in cli.crawl_site(site).items()}
    assert changes == {"/": "unchanged", "/a": "unchanged", "/b": "changed", "/c": "new"}


@pytest.mark.parametrize("head", ["", "<link rel=canonical href=/a>"])
@pytest.mark.parametrize(
    ("difference", "is_duplicate"), [({"footer": "Other"}, True), ({"sidebar": "Costs 12"}, False)]
)
def test_only_pages_that_differ_in_their_template_are_duplicates(
    cli, serve_site, head, difference, is_duplicate
):
    routes = {
        "/": build_site_page("Start"),
        "/a": build_site_page("Same"),
        "/b": head + build_site_page("Same", **difference),
    }
    assert cli.crawl_site(serve_site(routes))["/b"]["indexed"] is not is_duplicate
