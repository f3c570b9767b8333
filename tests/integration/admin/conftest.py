import pytest

from tests.support.cli import Cli
from tests.support.console import Console
from tests.support.site import Site, build_page


@pytest.fixture(scope="module")
def idle_console(tmp_path_factory):
    cli = Cli(tmp_path_factory.mktemp("idle"))
    site = Site({"/": build_page("front")})
    cli.crawl_site(site)
    cli.env |= {"CRAWLSIGHT_OPERATOR_TOKEN": "o" * 16, "CRAWLSIGHT_VIEWER_TOKEN": "v" * 16}
    console = Console(cli)
    console.headers["Authorization"] = f"Bearer {'o' * 16}"
    console.viewer_token = "v" * 16
    yield console
    cli.close()
    site.close()
