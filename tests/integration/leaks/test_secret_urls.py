"""A token in the path of secured targets stays out of reports that quote parts of their URLs."""

from contextlib import closing

from crawlsight.reporter.projection.snapshot import ProjectionSnapshot
from crawlsight.reporter.reports.secret_urls import UrlRedactor
from tests.support.console import Console
from tests.support.site import build_page, build_redirect

PATH_TOKEN = "k3yinpath"


def test_diet_findings_and_prefixes_do_not_reveal_a_token_in_a_path(cli, serve_site):
    index_path = f"/book/{PATH_TOKEN}/index"
    chapter_paths = [f"/book/{PATH_TOKEN}/chapter?sort={number}" for number in range(30)]
    site = serve_site({"/staff/book": build_redirect(index_path)}).add_home_page()
    site.routes[index_path] = build_page("contents", *chapter_paths)
    site.routes |= dict.fromkeys(chapter_paths, build_page("chapter"))
    cli.env["STAFF_TOKEN"] = "password"
    cli.write_config(
        f'[[credentials]]\nurl_prefix = "{site / "staff/"}"\n'
        'type = "bearer"\ntoken_env = "STAFF_TOKEN"'
    )
    cli.crawl_site(site)

    console = Console(cli)
    assert PATH_TOKEN in console.get("/diet?format=json").text
    response = console.get("/diet?format=json", headers={"Authorization": None})
    assert response.status_code == 401 and PATH_TOKEN not in response.text
    console.stop()

    # A runaway alarm's prefix can end at the query, so it is neither a record nor a directory.
    row = {"runaway": [site / f"book/{PATH_TOKEN}/chapter?", site / "staff/search?"]}
    with closing(ProjectionSnapshot(cli.data_directory, is_operator=False)) as snapshot:
        redacted_row = UrlRedactor(snapshot).redact_row(row)
    assert redacted_row == {"runaway": [site / "(hidden)", site / "staff/search?"]}
