"""A confirmation does what its page showed, or nothing. In real Chromium, without JavaScript."""

import os
import pty
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import pytest
from playwright.sync_api import expect

from crawlsight.admin import confirmation, held_removals
from crawlsight.api.types import HeldRemovalRow
from crawlsight.common.runtime.backend import Deployment
from crawlsight.common.settings.connections import ConnectionSettings
from crawlsight.launcher.on_demand import create_coordinator_client
from tests.support.cli import wait_until
from tests.support.console import Console
from tests.support.prerequisites import thorough_on_cluster
from tests.support.site import build_page

PAGE_COUNT = 14
BROWSER_HEADERS = {"Accept": "text/html"}


@pytest.fixture
def tab(browser):
    context = browser.new_context(java_script_enabled=False)
    context.set_default_timeout(30_000)
    yield context.new_page()
    context.close()


@pytest.fixture
def site(serve_site):
    routes = {
        f"/old/{index}": build_page(f"archive word{index}") for index in range(PAGE_COUNT - 3)
    }
    return serve_site(
        routes | {"/tags/": build_page("tags", "/deep"), "/deep": build_page("deep")}
    ).add_home_page(*routes, "/tags/")


@pytest.fixture
def console(cli, site):
    cli.write_config(f'start_urls = ["{site / ""}"]')
    console = Console(cli, "serve", signed_in=False)
    wait_until_indexed(console, PAGE_COUNT)
    return console


def wait_until_indexed(console, page_count):
    def is_indexed():
        status = console.get_json("status")
        return (status["indexed"], status["queued"]) == (page_count, 0)

    wait_until(is_indexed)


def click_button(tab, name):
    tab.get_by_role("button", name=name, exact=True).click()


def get_submission(tab, button_name):
    """Returns the path and the fields that a click on the button would post."""
    return tab.get_by_role("button", name=button_name, exact=True).evaluate(
        "button => [button.form.getAttribute('action'), [...new FormData(button.form, button)]]"
    )


def submit_form_twice(console, tab, button_name):
    """Both requests of a double click. A browser may cancel the first one before sending it."""
    path, fields = get_submission(tab, button_name)
    with ThreadPoolExecutor() as executor:
        list(executor.map(lambda _: console.post(path, fields, headers=BROWSER_HEADERS), range(2)))


def test_undo_does_not_revert_a_later_change(console, tab, site):
    console.post_command("rules", do_not_crawl="/first")
    tab.goto(f"{console.url}rules")
    click_button(tab, "Undo the last change…")
    expect(tab.get_by_text("No page would leave the index")).to_be_visible()
    start_urls = [site / "", site / "deep"]
    console.post_command("rules", start_urls="\n".join(start_urls))

    click_button(tab, "Undo it")
    expect(tab.get_by_role("alert")).to_contain_text("Not undone")
    expect(tab.get_by_role("alert")).to_contain_text(f"+ {site / 'deep'}")
    config = console.get_json("config")
    assert (config["start_urls"], config["do_not_crawl"]) == (start_urls, ["/first"])


@pytest.mark.parametrize("patterns", [["/first"], ["/first", "/second"]])
def test_repeated_undo_reverts_one_change(console, tab, patterns):
    for count in range(len(patterns)):
        console.post_command("rules", do_not_crawl="\n".join(patterns[: count + 1]))
    tab.goto(f"{console.url}rules")
    click_button(tab, "Undo the last change…")
    submit_form_twice(console, tab, "Undo it")
    click_button(tab, "Undo it")
    expect(tab.get_by_role("alert")).to_contain_text("already undone")
    assert console.get_json("config")["do_not_crawl"] == patterns[:-1]


def test_correction_after_the_review_is_reviewed_and_then_saved(console, tab):
    tab.goto(f"{console.url}rules")
    tab.get_by_label("Do not crawl").fill("/tags/")
    click_button(tab, "Test and review")
    expect(tab.get_by_text("This would cut off 1 page")).to_be_visible()
    tab.get_by_label("Do not crawl").fill("")
    tab.get_by_label("Do not index").fill("/tags/")

    click_button(tab, "Save these changes")
    expect(tab.get_by_role("alert")).to_contain_text("Not saved")
    expect(tab.get_by_label("Do not index")).to_have_value("/tags/")
    expect(tab.get_by_label("Do not crawl")).to_have_value("")
    tab.get_by_label("Time zone").press("Enter")
    expect(tab.get_by_role("alert")).to_have_count(0)
    assert console.get_json("rules")["version"] == 1

    submit_form_twice(console, tab, "Save these changes")
    click_button(tab, "Save these changes")
    expect(tab.get_by_text("these rules are in force")).to_be_visible()
    saved = console.get_json("rules")
    assert saved["version"] == 2
    assert (saved["values"]["do_not_crawl"], saved["values"]["no_index"]) == ([], ["/tags/"])


def test_save_after_a_concurrent_edit_shows_both_edits_first(console, tab):
    tab.goto(f"{console.url}rules")
    tab.get_by_label("Do not crawl").fill("/mine")
    click_button(tab, "Test and review")
    console.post_command("rules", do_not_crawl="/theirs")

    click_button(tab, "Save these changes")
    expect(tab.get_by_role("alert")).to_contain_text("version 2 is now in force")
    expect(tab.get_by_label("Do not crawl")).to_have_value("/mine\n/theirs")
    assert console.get_json("config")["do_not_crawl"] == ["/theirs"]

    tab.get_by_label("Do not index").fill("regexp:(")
    click_button(tab, "Save these changes")
    expect(tab.get_by_label("Do not index")).to_have_value("regexp:(")
    tab.get_by_label("Do not index").fill("")
    click_button(tab, "Test and review")
    click_button(tab, "Save these changes")
    assert console.get_json("config")["do_not_crawl"] == ["/mine", "/theirs"]


def test_save_is_stale_when_more_pages_would_leave(console, tab, site):
    tab.goto(f"{console.url}rules")
    tab.get_by_label("Do not crawl").fill("/new")
    click_button(tab, "Test and review")
    expect(tab.get_by_text("No page would leave the index")).to_be_visible()
    site.routes["/new"] = build_page("new")
    console.post_command("recrawl", url=site / "new", wait="true")

    click_button(tab, "Save these changes")
    expect(tab.get_by_role("alert")).to_contain_text("grown from 0 to 1")
    assert console.get_json("config")["do_not_crawl"] == []


def test_save_that_needs_the_token_keeps_the_form(cli, console, tab):
    login = 'url_prefix = "http://staff.test/"\ntype = "bearer"\ntoken_env = "PATH"'
    cli.write_config(
        f"start_urls = {console.get_json('config')['start_urls']}\n[[credentials]]\n{login}"
    )
    cli.run_command("apply")
    tab.goto(f"{console.url}rules")
    tab.get_by_label("Strip parameters").fill("id")
    click_button(tab, "Test and review")
    click_button(tab, "Save these changes")
    expect(tab.get_by_role("alert")).to_contain_text("token may change strip_parameters")

    tab.context.new_page().goto(console.sign_in_url)
    click_button(tab, "Save these changes")
    assert console.get_json("config")["strip_parameters"] == ["id"]


def test_form_survives_a_lost_cookie(cli, site, tab):
    cli.crawl_site(site)
    token = cli.env["CRAWLSIGHT_OPERATOR_TOKEN"] = "o" * 16
    console = Console(cli)
    tab.goto(f"{console.url}login?token={token}&next=/rules")
    tab.get_by_label("Do not crawl").fill("/typed")
    tab.context.clear_cookies()
    click_button(tab, "Test and review")
    tab.get_by_label("token").fill(token)
    with tab.expect_popup() as popup:
        click_button(tab, "Sign in")
    expect(popup.value.get_by_text("Signed in as operator")).to_be_visible()
    tab.reload()
    expect(tab.get_by_label("Do not crawl")).to_have_value("/typed")


@pytest.mark.parametrize(
    ("url_count", "is_crawling", "expected_stale"),
    [(9, False, False), (11, False, True), (20, True, False), (21, True, True)],
)
def test_count_may_grow_only_during_a_crawl(monkeypatch, url_count, is_crawling, expected_stale):
    monkeypatch.setattr(confirmation, "_is_crawling", lambda _: is_crawling)
    reviewed = confirmation.ReviewedState.from_values("rule", url_count=10)
    current = confirmation.ReviewedState.from_values("rule", url_count=url_count)
    with pytest.raises(confirmation.StaleConfirmationError) if expected_stale else nullcontext():
        reviewed.require_match(current, None)


def test_removals_are_confirmed_only_as_shown(console, tab, site):
    def remove_pages(indexes):
        for index in indexes:
            del site.routes[f"/old/{index}"]
        console.post_command("recrawl", pattern="/old/", wait="true")

    remove_pages(range(10))
    tab.goto(console.url)
    expect(tab.locator(".callout h2")).to_contain_text("10 of the 14 indexed pages")
    remove_pages([10])

    click_button(tab, "Confirm the removals")
    expect(tab.get_by_role("alert")).to_contain_text("changed nothing")
    expect(tab.get_by_text("11 of the 14 indexed pages")).to_be_visible()
    assert console.get_json("status")["indexed"] == PAGE_COUNT
    submit_form_twice(console, tab, "Confirm the removals")
    click_button(tab, "Confirm the removals")
    expect(tab.get_by_role("alert")).to_contain_text("changed nothing")
    assert console.get_json("status")["indexed"] == 3


def test_frontier_refuses_a_hold_that_the_reports_showed_smaller(cli, console, site, monkeypatch):
    for index in range(11):
        del site.routes[f"/old/{index}"]
    console.post_command("recrawl", pattern="/old/", wait="true")
    [hold] = console.get_json("removals")["rows"]
    lagging_hold = HeldRemovalRow(**hold | {"held": 10})
    monkeypatch.setattr(held_removals, "_select_holds", lambda *_: [lagging_hold])
    coordinator = create_coordinator_client(Deployment(cli.data_directory, ConnectionSettings()))
    reviewed = held_removals.get_hold_state(lagging_hold)
    with pytest.raises(confirmation.StaleConfirmationError):
        held_removals.confirm_removals(coordinator, held_removals.HeldRemovalsRequest(), reviewed)
    assert console.get_json("status")["indexed"] == PAGE_COUNT


def test_recrawl_runs_once_and_only_for_the_count_shown(console, tab, site):
    tab.goto(f"{console.url}tree?prefix={site / 'old/'}")
    click_button(tab, "Recrawl this pattern")
    expect(tab.locator(".lead")).to_contain_text("11 URLs matched")
    site.routes["/old/extra"] = build_page("extra")
    console.post_command("recrawl", url=site / "old/extra", wait="true")

    click_button(tab, "Recrawl them now")
    expect(tab.get_by_role("alert")).to_contain_text("grown from 11 to 12")
    assert len(site.get_request_times("/old/0")) == 1
    submit_form_twice(console, tab, "Recrawl them now")
    wait_until(lambda: len(site.get_request_times("/old/0")) == 2)
    click_button(tab, "Recrawl them now")
    expect(tab.get_by_role("alert")).to_contain_text("already carried out")
    wait_until_indexed(console, PAGE_COUNT + 1)
    assert len(site.get_request_times("/old/0")) == 2


def test_crawler_buttons_act_once_and_only_on_the_run_shown(console, tab):
    tab.goto(f"{console.url}crawlers")
    run_count = len(console.get_json("runs")["rows"])
    submit_form_twice(console, tab, "Start afresh")
    assert len(console.get_json("runs")["rows"]) == run_count + 1

    click_button(tab, "Stop")
    expect(tab.get_by_role("alert")).to_contain_text("changed nothing")
    assert console.get_json("status")["stopped_by"] is None


def test_diet_applies_only_the_findings_shown(cli, serve_site, tab):
    site = serve_site()

    def add_copies(directory, parameter):
        for index in range(6):
            path = f"/{directory}/{index}"
            site.routes[path] = build_page(f"{directory}{index}", f"{path}?{parameter}=date")
            site.routes[f"{path}?{parameter}=date"] = build_page(
                f"Newest first {directory}{index}", path
            )
        cli.crawl_site(site.add_home_page(*(path for path in site.routes if "?" not in path)))

    add_copies("article", "nav")
    console = Console(cli, signed_in=False)
    tab.goto(f"{console.url}diet")
    expect(tab.get_by_text("1 of 1 findings")).to_be_visible()
    add_copies("product", "view")

    click_button(tab, "Put the safe rules in force")
    expect(tab.get_by_role("alert")).to_contain_text("changed nothing")
    expect(tab.get_by_text("2 of 2 findings")).to_be_visible()
    assert console.get_json("config")["do_not_crawl"] == []
    click_button(tab, "Put the safe rules in force")
    assert len(console.get_json("config")["do_not_crawl"]) == 2


@thorough_on_cluster
def test_api_takes_the_confirmation_of_a_dry_run(any_cli, site):
    any_cli.write_config(f'start_urls = ["{site / ""}"]')
    console = Console(any_cli, "serve", signed_in=False)
    wait_until_indexed(console, PAGE_COUNT)
    recrawl_fields = {"pattern": "/old/"}
    review = console.post_command("recrawl", **recrawl_fields, dry_run="true")
    recrawl_fields["confirmation"] = review["confirmation"]
    assert console.post_command("recrawl", **recrawl_fields, wait="true")["requested"]
    assert console.post("recrawl", recrawl_fields).status_code == 409
    assert console.get("search?q=archive&user=alice").status_code == 401

    console.post_command("rules", do_not_crawl="/first")
    encoded_state = console.post_command("apply", rollback="true", dry_run="true")["confirmation"]
    assert console.post_command("apply", rollback="true", confirmation=encoded_state)["applied"]
    repeated = console.post("apply", {"rollback": "true", "confirmation": encoded_state})
    assert repeated.status_code == 409 and "version 3" in repeated.json()["stale_cause"]
    for malformed in ("", "1", "9" * 5000 + "-0-" + "a" * 32):
        response = console.post("apply", {"rollback": "true", "confirmation": malformed})
        assert response.status_code == 400
    assert console.post("diet/apply", {"dry_run": "true"}).status_code == 400


@pytest.mark.parametrize("uses_server", [False, True])
def test_command_line_answer_applies_to_the_change_shown(cli, console, site, uses_server):
    cli.write_config(f'start_urls = ["{site / ""}"]\nno_index = ["/old/"]')
    controller, terminal = pty.openpty()
    server_options = ["--server", console.url] if uses_server else []
    process = cli.start_command("apply", *server_options, stdin=terminal)
    prompt = ""
    while not prompt.endswith("[y/N]"):
        character = process.stderr.read(1)
        assert character, prompt
        prompt += character
    console.post_command("rules", do_not_crawl="/theirs")
    os.write(controller, b"y\n")

    output = process.stderr.read()
    assert process.wait(60) == 1
    assert "would now change" in output and "version 2 is now in force" in output
    assert console.get_json("config")["no_index"] == []
    os.close(controller)
    os.close(terminal)
