from types import SimpleNamespace

import pytest

from tests.support.cli import Cli
from tests.support.console import Console, launch_chromium
from tests.support.site import MockResponse, Site, build_page, build_redirect

ATTACK = "<img src=x onerror=alert(1)><script>alert(1)</script>"


@pytest.fixture(scope="package")
def crawled(tmp_path_factory):
    """A crawled site with an XSS payload in every text, and its console."""
    cli, site, beacon = Cli(tmp_path_factory.mktemp("console")), Site(), Site()
    escaped_attack = ATTACK.replace("<", "&lt;")
    loading_markup = f"""<script>document.title='ran';fetch('{beacon / "js"}')</script>
        <img src="{beacon / "i"}">
        <iframe src="{beacon / "f"}"></iframe><style>@import "{beacon / "s"}";</style>
        <link rel="prefetch" href="{beacon / "p"}">
        <meta http-equiv=refresh content="99;url={beacon / "r"}">"""
    site.routes |= {f"/docs/{n:03}": build_page(f"manual word{n}", "/gone") for n in range(230)}
    site.routes |= {
        "/evil": build_page(
            f"hostile {escaped_attack} {loading_markup}",
            f"http://[{escaped_attack}",
            "/docs/000",
            title=escaped_attack,
        ),
        "/50%25-off/sale": build_page("sale"),
        "/duplicate": build_page("sale"),
        "/old": build_redirect("/evil"),
        "/staff/pay": build_page("salaries", "/gone"),
        "/error": lambda request: (
            request.wfile.write(f"HTTP/1.1 418 {ATTACK}\r\n\r\n".encode()) and None
        ),
        "/gone": MockResponse(status=404),
    }
    cli.env["TOKEN"] = "t"
    cli.write_config(
        f"""[collections.docs]\ninclude = ["/docs/"]
        [[credentials]]\nurl_prefix = "{site / "staff/"}"\ntype = "bearer"\ntoken_env = "TOKEN"
        """
    )
    cli.crawl_site(site.add_home_page())
    yield SimpleNamespace(
        cli=cli, site=site, beacon=beacon, console=Console(cli, signed_in=False), attack=ATTACK
    )
    for resource in (cli, site, beacon):
        resource.close()


# Playwright's event loop blocks asyncio.run in the same process until this fixture ends.
@pytest.fixture(scope="module")
def browser():
    with launch_chromium() as chromium:
        yield chromium


@pytest.fixture
def tab(browser):
    page = browser.new_page()
    page.set_default_timeout(15_000)
    yield page
    page.context.close()
