"""Denials, snippet limits and purges reach the sink."""

from tests.support.site import MockResponse, build_page


def test_the_index_follows_denials_and_purges(cli, serve_site, index):
    routes = {
        f"/{name}": build_page(f"harbour {name}") for name in ("denied", "hr/a", "hr/b", "open")
    }
    routes["/limited"] = MockResponse(
        build_page("harbour limited"), headers={"X-Robots-Tag": "nosnippet"}
    )
    site = serve_site(routes).add_home_page()
    sink_config = f'[opensearch]\nurl = "{index.url}"\nindex = "{index.name}"'
    cli.write_config(sink_config)
    cli.crawl_site(site)
    assert index.search_pages()[site / "limited"]["snippet_text"] == ""

    site.routes["/denied"] = MockResponse(status=403)
    cli.crawl_site(site)
    assert cli.get_json_row("purge", "--prefix", site / "hr/a", "--yes")["complete"]
    assert index.read_texts().keys() == {"", "b", "open", "limited"}

    # The sink misses this purge's changes, and finds the page when it next backfills the index.
    cli.write_config("")
    cli.run_command("purge", "--prefix", site / "hr/b", "--yes")
    cli.write_config(sink_config)
    cli.run_command("recrawl", site / "open", "--wait")
    assert index.read_texts().keys() == {"", "open", "limited"}
