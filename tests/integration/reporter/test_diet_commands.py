"""`diet`, `whatif` and `stranded`, from the command line and in the console."""

from tests.support.console import Console
from tests.support.site import build_page

BROWSER_HEADERS = {"Accept": "text/html"}


def test_diet_whatif_and_stranded_from_the_command_line_and_the_console(cli, serve_site):
    site = serve_site(
        {"/tags/": build_page("tags", "/old"), "/old": build_page("old", title="<b>\x1b[2J")}
    )
    for n in range(6):
        site.routes[f"/article/{n}"] = build_page(f"word{n}", f"/article/{n}?nav=date")
        site.routes[f"/article/{n}?nav=date"] = build_page(f"Newest first word{n}", f"/article/{n}")
    site.add_home_page("/tags/", *(f"/article/{n}" for n in range(6)))
    cli.write_config(f'# Ours\nstart_urls = ["{site / ""}"]')
    cli.run_command("crawl")
    console = Console(cli)

    [finding] = cli.get_json_rows("diet", "--server", console.url)
    assert (finding["kind"], finding["urls"], finding["safe"]) == ("parameter", 6, True)
    assert f"{site.origin}/article/{{n}}?nav=*" in console.get("/diet").text
    report = cli.get_json_row("whatif", "--do-not-crawl", "/tags/", "--server", console.url)
    assert (report["removed"], report["orphaned"]) == (1, 1)
    assert report["orphaned_urls"] == [site / "old"]
    without_rule = cli.run_command("whatif", "--server", console.url, expected_status=2)
    assert "Give a rule" in without_rule.stderr
    assert 'no_index = ["/tags/"]' in cli.run_command("whatif", "--do-not-crawl", "/tags/").stdout
    assert "/whatif?no_index=/tags/" in console.get("/whatif?do_not_crawl=/tags/").text
    assert console.get("/whatif").ok and console.get("/whatif?no_index=regexp:(").status_code == 400

    review = console.post(
        "rules", {"do_not_crawl": "/tags/", "dry_run": 1}, headers=BROWSER_HEADERS
    ).text
    assert review.index("would cut off 1 page") < review.index("Save these changes")
    assert console.post_command("diet/apply")["removed"] == 6
    console.post_command("apply", rollback="true")

    assert "Added 1 rule" in cli.run_command("diet", "--apply").stdout
    config_path = cli.working_directory / "crawlsight.toml"
    config_text = config_path.read_text()
    assert "# Ours" in config_text and finding["value"] in config_text
    config_path.write_text(config_text.replace("do_not_crawl = [", 'do_not_crawl = ["/tags/", '))
    site.request_log.clear()
    cli.run_command("crawl")
    assert not any("nav=" in path for path in site.requested_paths)
    assert [row["url"] for row in cli.get_json_rows("stranded")] == [site / "old"]
    assert "&lt;b&gt;" in console.get("/stranded").text
