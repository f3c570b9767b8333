"""The console in real Chromium."""

import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import requests
from playwright.sync_api import expect

from crawlsight.common.model.reasons import REASONS
from tests.support.cli import wait_until

PAGES = "/ /tree /urls /broken /redirects /duplicates /types /hosts /collections /exports"
PAGES += " /crawlers /rules /diet /stranded /whatif?do_not_crawl=/docs/"
PAGES += " /search?q=hostile /why?url={0}/evil /why?url={0}/error /why?url={0}/no /tree?prefix={0}/"


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (360, "dark")])
def test_every_page_fits_loads_only_same_origin_resources_and_links_to_its_json(
    crawled, tab, width, scheme
):
    problems, console_url = [], crawled.console.url
    tab.set_viewport_size({"width": width, "height": 800})
    tab.emulate_media(color_scheme=scheme)
    tab.on("console", lambda message: problems.append(message.text))
    tab.on(
        "request",
        lambda request: request.url.startswith(console_url) or problems.append(request.url),
    )
    for path in PAGES.format(crawled.site.origin).split():
        assert tab.goto(console_url + path[1:]).ok, path
        assert tab.evaluate("document.documentElement.scrollWidth") <= width, path
        assert tab.locator("main img, main script").count() == 0, path
        json_url = tab.get_by_role("link", name="This view as JSON").get_attribute("href")
        assert crawled.console.get(json_url).json(), path
    assert problems == []


def test_crawled_text_is_escaped(crawled, tab):
    tab.goto(crawled.console.url)
    tab.get_by_label("Search the index").fill("hostile")
    tab.keyboard.press("Enter")
    expect(tab.locator(".hits h2")).to_have_text(crawled.attack)


def test_a_cached_copy_runs_nothing_and_loads_nothing(crawled, tab):
    tab.goto(f"{crawled.console.url}why?url={crawled.site / 'evil'}")
    tab.get_by_role("link", name="Cached copy").click()
    tab.wait_for_load_state("networkidle")
    assert "hostile" in tab.content() and tab.title() != "ran" and not crawled.beacon.request_log


def test_navigation_from_the_tree_to_a_url_keeps_the_filters(crawled, tab):
    site = crawled.site
    tab.goto(f"{crawled.console.url}tree")
    tab.get_by_role("link", name=site / "", exact=True).click()
    tab.get_by_label("Leave out").select_option("error")
    tab.get_by_role("button", name="Filter").click()
    tab.get_by_role("link", name="Successful").click()
    first_row = tab.locator("tbody tr").first
    expect(first_row).to_contain_text("docs/")
    first_row.get_by_role("link", name="230").first.click()
    expect(tab.locator("tbody tr")).to_have_count(100)
    tab.get_by_role("link", name="Next page").click()
    expect(tab.locator("tbody tr").first).to_contain_text("docs/100")

    tab.locator(".tabs").get_by_role("link", name="Tree").click()
    expect(tab.locator(".chip")).to_have_text(["only crawled", "not error"])
    expect(tab.get_by_label("URLs starting with")).to_have_value(site / "docs/")
    tab.get_by_role("link", name="007").click()
    expect(tab.locator(".callout h1")).to_have_text("In the index")
    tab.get_by_role("link", name="public ones").click()
    expect(tab.locator("tbody .url")).to_have_text([site / ""])


@pytest.mark.parametrize("prefix", ["50%", "50%25"])
def test_a_percent_sign_in_the_prefix(crawled, tab, prefix):
    tab.goto(f"{crawled.console.url}urls")
    tab.get_by_label("URLs starting with").fill(f"{crawled.site.host}/{prefix}")
    tab.keyboard.press("Enter")
    expect(tab.locator("tbody .url")).to_have_text([crawled.site / "50%25-off/sale"])


def test_an_export_downloads_with_the_filters(crawled, tab):
    tab.goto(f"{crawled.console.url}urls?collection=docs")
    tab.get_by_role("link", name="Export").click()
    with tab.expect_download() as download:
        tab.get_by_role("link", name="CSV").click()
    assert download.value.suggested_filename.startswith("CrawlDiagnostics_docs_127.0.0.1_")
    assert len(download.value.path().read_text().splitlines()) == 231


def test_the_demo_shows_every_reason_and_a_live_chart(tmp_path, tab):
    command = [sys.executable, "-m", "deploy.demo", "--listen", "127.0.0.1:0"]
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[3])}
    demo = subprocess.Popen(command, cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True)
    try:
        output = ""
        while not (console := re.search(r"console is at (\S+)", output)):
            line = demo.stdout.readline()
            output += line
            assert line, output
        seen_reasons = set()

        def get_reasons():
            return json.loads(requests.get(f"{console[1]}status").text)["reasons"]

        wait_until(
            lambda: seen_reasons.update(get_reasons()) or seen_reasons == REASONS.keys(), timeout=30
        )
        tab.goto(console[1])
        line = tab.locator("polyline.crawled-series")
        expect(line).not_to_have_attribute("points", line.get_attribute("points"))

        tab.get_by_label("Why is this page").fill(re.search(r"ask why about (\S+)", output)[1])
        tab.keyboard.press("Enter")
        tab.get_by_role("button", name="Check it live").click()
        expect(tab.locator(".lead")).to_contain_text("/media/", timeout=30_000)
    finally:
        demo.send_signal(signal.SIGTERM)
        demo.communicate(timeout=30)
