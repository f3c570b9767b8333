"""`crawl` with [opensearch] in the configuration."""

from contextlib import closing

from tests.support.cli import wait_until
from tests.support.site import MockResponse, build_page
from tests.support.tcp_proxy import TcpProxy


def test_a_crawl_returns_when_opensearch_has_its_additions_changes_and_deletions(
    cli, serve_site, index
):
    sink_toml = f'[opensearch]\nurl = "{index.url}"\nindex = "{index.name}"\n'
    pages = {
        "/fr": build_page("réécriture", title="Règles"),
        "/ja": build_page("バーチャルホストの設定"),
    }
    site = serve_site(
        pages | {"/staff": build_page("merger"), "/gone": build_page("soon")}
    ).add_home_page()
    cli.write_config(sink_toml)
    cli.crawl_site(site)
    assert index.search_pages().keys() == {site / path for path in site.routes}
    assert index.search_pages("text:reecriture")[site / "fr"]["title"] == "Règles"
    assert list(index.search_pages('text:"ホスト"')) == [site / "ja"]

    site.routes |= {"/gone": MockResponse(status=404), "/fr": build_page("redirection")}
    cli.env["TOKEN"] = "secret"
    login = f'url_prefix = "{site / "staff"}"\ntype = "bearer"\ntoken_env = "TOKEN"'
    cli.write_config(
        f'{sink_toml}[[credentials]]\n{login}\n[collections.jp]\ninclude = ["{site / "ja"}"]'
    )
    cli.crawl_site(site)
    assert (
        index.read_texts().keys() == {"", "fr", "ja"} and index.read_texts()["fr"] == "redirection"
    )
    assert list(index.search_pages("collections:jp")) == [site / "ja"]


def test_an_outage_blocks_neither_the_crawl_nor_its_reports(cli, serve_site, index):
    site = serve_site({"/a": build_page("lighthouse")}).add_home_page()
    with closing(TcpProxy(int(index.url.rpartition(":")[2]))) as proxy:
        cli.write_config(
            f'[opensearch]\nurl = "http://127.0.0.1:{proxy.port}"\nindex = "{index.name}"'
        )
        crawl = cli.start_command("crawl", site / "")
        assert any("the connection was refused" in line for line in crawl.stderr)
        wait_until(lambda: '"complete"' in cli.start_command("status", "--json").communicate()[0])
        assert cli.search_urls("lighthouse", site) == ["/a"]
        proxy.start_listening()
        assert crawl.wait(60) == 0
    assert list(index.search_pages("lighthouse")) == [site / "a"]


def test_the_index_follows_a_restored_store(cli, serve_site, index):
    site = serve_site({"/a": build_page("first edition")}).add_home_page()
    cli.write_config(f'[opensearch]\nurl = "{index.url}"\nindex = "{index.name}"')
    cli.crawl_site(site)
    cli.run_command("backup", "backup.db")
    site.routes |= {"/a": build_page("second edition", "/b"), "/b": build_page("added later")}
    for _ in range(2):
        cli.run_command("crawl", "--restart")
    assert index.read_texts().keys() == {"", "a", "b"}

    cli.run_command("restore", "backup.db")
    site.routes["/a"] = build_page("third edition")
    cli.run_command("crawl")
    assert index.read_texts().keys() == {"", "a"} and index.read_texts()["a"] == "third edition"
