"""Controlling a served crawl, and editing its rules, in real Chromium."""

from playwright.sync_api import expect

from tests.support.cli import wait_until
from tests.support.console import Console
from tests.support.site import build_page


def test_an_operator_configures_controls_and_edits_a_crawl(cli, serve_site, tab):
    site = serve_site(
        {f"/old/{index}": build_page(f"archive {index}") for index in range(12)}
        | {"/a": build_page("a")}
    ).add_home_page()
    console = Console(cli, "serve")

    def click_button(name):
        tab.get_by_role("button", name=name, exact=True).click()

    tab.goto(f"{console.url}crawlers")
    tab.get_by_role("link", name="Give it a start URL").click()
    tab.get_by_label("Start URLs").fill(site / "")
    click_button("Test and review")
    click_button("Save these changes")
    wait_until(lambda: console.get_json("status")["indexed"] == 14)

    tab.get_by_role("link", name="Crawlers").click()
    state = tab.locator(".crawler .state")
    for button, expected_state in (
        ("Pause", "paused"),
        ("Resume", "running"),
        ("Stop", "stopped by operator"),
    ):
        click_button(button)
        expect(state).to_have_text(expected_state)
    expect(tab.locator("tbody tr").first.locator('[data-label="Added"]')).to_have_text("14")

    tab.goto(f"{console.url}why?url={site / 'a'}")
    click_button("Recrawl this URL")
    wait_until(lambda: len(site.get_request_times("/a")) == 2)
    for index in range(12):
        del site.routes[f"/old/{index}"]
    tab.goto(f"{console.url}tree?prefix={site / 'old/'}")
    click_button("Recrawl this pattern")
    expect(tab.locator(".lead")).to_contain_text("12 URLs matched")
    click_button("Recrawl them now")
    tab.get_by_role("link", name="Overview").click()
    expect(tab.locator(".callout h2")).to_contain_text("12 of the 14 indexed pages", timeout=15_000)
    click_button("Confirm the removals")
    expect(tab.locator(".crawler")).to_contain_text("2 indexed")

    tab.get_by_role("link", name="Rules").first.click()
    tab.get_by_label("Do not crawl").fill("regex:/a$")
    tab.locator("select[name=mode]").select_option("full")
    for name, value in ("day", "Sat, Sun"), ("start", "10pm"), ("duration", "90m"):
        tab.locator(f"input[name={name}]").first.fill(value)
    tab.get_by_label("URLs to test").fill(f"{site / 'a'}\n/b")
    click_button("Test and review")
    expect(tab.get_by_role("alert")).to_contain_text("did you mean 'regexp:'?")
    tab.get_by_label("Do not crawl").fill("regexp:/a$")
    click_button("Test and review")
    expect(tab.locator(".rows .badge")).to_have_text(["matches do_not_crawl", "would be crawled"])
    expect(tab.locator(".lead").first).to_contain_text("1 of 2 indexed pages")
    assert console.get_json("status")["indexed"] == 2
    click_button("Save these changes")
    expect(tab.locator("input[name=duration]").first).to_have_value("1h 30m")
    assert console.get_json("status")["indexed"] == 1

    tab.get_by_role("link", name="Crawlers").click()
    click_button("Switch the schedule off")
    expect(tab.locator(".crawler")).to_contain_text("Schedule: off")
    tab.get_by_role("link", name="Rules").first.click()
    click_button("Undo the last change…")
    click_button("Undo it")
    expect(tab.get_by_label("Do not crawl")).to_have_value("")
    assert console.get_json("status")["indexed"] == 2
