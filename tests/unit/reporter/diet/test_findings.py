"""What the diet finds, how it describes a finding, and what it marks as unsafe."""

import msgspec
import pytest

from crawlsight.config.diet_settings import write_findings
from crawlsight.reporter.diet import analysis_context
from crawlsight.reporter.diet.report import list_findings
from crawlsight.reporter.diet.results import Finding
from crawlsight.reporter.reports.parameters import FilterParameters
from crawlsight.reporter.simulation.results import AlternativeRule, WhatIfParameters
from crawlsight.reporter.simulation.stranded import list_stranded_pages
from crawlsight.reporter.simulation.whatif import simulate_added_rules
from tests.support.simulated_crawl import SimulatedCrawl
from tests.unit.reporter.diet.generated_site import ORIGIN
from tests.unit.reporter.diet.site_features import FeatureSite


def crawl_and_list_findings(directory, site, extra_toml=""):
    with SimulatedCrawl(directory, site.toml + extra_toml, site) as crawl:
        return list_findings(crawl.run_to_end().open_snapshot(), crawl.store)


@pytest.mark.parametrize(
    ("feature", "kind", "setting"),
    [
        ("ignored_parameter", "parameter", "do_not_crawl"),
        ("partly_ignored_parameter", "parameter", "do_not_crawl"),
        ("session_ids", "session", "strip_parameters"),
        ("facets", "facets", "do_not_crawl"),
        ("reordered_parameters", "parameter_order", "do_not_crawl"),
        ("print_views", "print_view", "do_not_crawl"),
        ("case_variants", "case_twin", "do_not_crawl"),
        ("calendar", "calendar", "do_not_crawl"),
        ("mirrored_directory", "mirror_folder", "do_not_crawl"),
        ("mirrored_host", "mirror_host", "duplicate_hosts"),
        ("soft_404s", "soft_404", "do_not_crawl"),
    ],
)
def test_each_kind_is_reported_with_its_setting(tmp_path, feature, kind, setting):
    findings = crawl_and_list_findings(tmp_path, FeatureSite(0, [feature]))
    assert {(found.kind, found.setting, found.safe) for found in findings} == {
        (kind, setting, True)
    }
    assert findings[0].sample and "fetched" in findings[0].evidence


@pytest.mark.parametrize("feature", ["id_parameter", "pagination", "languages", "prices", "fares"])
def test_distinct_pages_that_look_redundant_are_not_reported(tmp_path, feature):
    assert crawl_and_list_findings(tmp_path, FeatureSite(1, [feature])) == []


def test_the_result_round_trips_through_json(tmp_path):
    site = FeatureSite(0, ["mirrored_host", "bridge_variant"])
    with SimulatedCrawl(tmp_path, site.toml, site) as crawl:
        findings = list_findings(crawl.run_to_end().open_snapshot(), crawl.store)
    assert {type(finding.value) for finding in findings} == {str, dict}
    assert any(finding.alternative for finding in findings)
    assert msgspec.json.decode(msgspec.json.encode(findings), type=list[Finding]) == findings


def test_a_rule_that_drops_a_bridge_is_unsafe_and_one_that_exempts_it_is_safe(tmp_path):
    full, narrowed = crawl_and_list_findings(tmp_path, FeatureSite(0, ["bridge_variant"]))
    assert (full.safe, full.orphaned) == (False, 14)
    assert full.alternative == AlternativeRule(setting="no_index", values=[full.value])
    assert (narrowed.safe, narrowed.orphaned, len(narrowed.spared)) == (True, 0, 1)
    assert narrowed.urls == full.urls - 1


def test_two_individually_safe_rules_do_not_drop_both_paths_to_a_page(tmp_path):
    site = FeatureSite(0, [])
    site.add_page("/hidden", "Hidden", site.generate_content())
    articles = site.add_articles_with_variants(
        lambda path: {f"{path}/print": "", f"{path}?nav=all": ""}
    )
    for suffix in ("/print", "?nav=all"):
        site.pages[ORIGIN + next(iter(articles)) + suffix] += '<a href="/hidden"></a>'
    findings = crawl_and_list_findings(tmp_path, site)
    assert sorted(len(finding.spared) for finding in findings if finding.safe) == [0, 1]


def test_two_parameters_that_each_identify_the_page_are_not_both_stripped(tmp_path):
    site, links = FeatureSite(0, []), []
    for number in range(12):
        title, text = site.generate_name(), site.generate_content()
        for query_format in ("a={0}&b={0}", "a=0{0}&b={0}", "a={0}&b=0{0}"):
            links.append(f"/view?{query_format.format(number)}")
            site.add_page(links[-1], title, text)
    site.add_hub_page("/all", links)
    assert sum(finding.safe for finding in crawl_and_list_findings(tmp_path, site)) <= 1


def test_a_page_with_only_a_no_results_notice_is_not_a_mirror(tmp_path):
    site = FeatureSite(0, [])
    articles = site.generate_articles("api")
    for path, (title, text) in articles.items():
        site.add_page(path, title, f"{text} {site.generate_prose(20)}", [f"/uses{path}"])
        site.add_page(f"/uses{path}", title, f"No usage of {title}")
    site.add_hub_page("/all", articles)
    assert crawl_and_list_findings(tmp_path, site) == []


def test_departure_times_are_not_timestamps(tmp_path):
    site, queries = FeatureSite(0, []), ["", "?day=sat", "?day=sun"]
    articles = site.generate_articles()
    for path, (title, text) in articles.items():
        urls = [path + query for query in queries]
        for index, url in enumerate(urls):
            departure = f"Departure time {6 + index}:{site.rng.randint(10, 59)}"
            site.add_page(url, title, f"{text} {departure}", urls)
    site.add_hub_page("/all", articles)
    assert crawl_and_list_findings(tmp_path, site) == []


def test_a_sample_includes_the_outlier_and_makes_the_rule_unsafe(tmp_path, monkeypatch):
    monkeypatch.setattr(analysis_context, "SAMPLE_SIZE", 40)
    site = FeatureSite(0, ["ignored_parameter"])
    [finding] = crawl_and_list_findings(tmp_path, site)
    assert finding.safe and "Compared 40 of 64 fetched pages" in finding.evidence
    outlier = [url for url in site.pages if site.is_waste(url)][37]
    site.pages[outlier] = site.pages[outlier].replace("</p>", " Recalled for safety reasons</p>")
    [finding] = crawl_and_list_findings(tmp_path, site)
    assert not finding.safe and f"{outlier} adds 'recalled" in finding.evidence


def test_findings_do_not_depend_on_the_size_of_the_text_cache(tmp_path, monkeypatch):
    site = FeatureSite(0, ["ignored_parameter", "facets"])
    with SimulatedCrawl(tmp_path, site.toml, site) as crawl:
        snapshot = crawl.run_to_end().open_snapshot()
        expected = list_findings(snapshot, crawl.store)
        monkeypatch.setattr(analysis_context, "_MAX_CACHED_WORDS", 10)
        assert expected and list_findings(snapshot, crawl.store) == expected


def test_unfetched_urls_are_counted(tmp_path):
    site = FeatureSite(0, ["ignored_parameter"])
    [finding] = crawl_and_list_findings(tmp_path, site, "max_urls = 50")
    assert finding.safe and (finding.urls, finding.compared, finding.unfetched) == (64, 32, 32)


def test_a_thin_directory_is_reported_as_unsafe(tmp_path):
    site, paths = FeatureSite(0, []), [f"/builds/{n}.html" for n in range(210)]
    site.add_hub_page("/all", paths)
    for number, path in enumerate(paths):
        site.add_page(path, "Build", f"Passed {number * 7919 % 1000} and failed {number * 31 % 97}")
    [finding] = crawl_and_list_findings(tmp_path, site)
    assert (finding.kind, finding.safe, finding.urls) == ("thin_folder", False, 210)
    assert finding.value == f"^{ORIGIN}/builds/"


def test_secured_pages_are_compared_only_by_fingerprint(tmp_path):
    site = FeatureSite(0, [])
    site.format_footer = lambda request_number: ""
    articles = site.add_articles_with_variants(lambda path: {f"{path}?nav=all": ""})
    outlier = f"{ORIGIN}{next(iter(articles))}?nav=all"
    site.pages[outlier] = site.pages[outlier].replace("</p>", " salaries</p>")
    login = f'[[credentials]]\nurl_prefix = "{ORIGIN}/"\ntype = "bearer"\ntoken_env = "TOKEN"'
    [finding] = crawl_and_list_findings(tmp_path, site, login)
    assert finding.spared == [outlier] and b"salaries" not in msgspec.json.encode(finding)


def test_stored_rules_count_before_the_frontier_applies_them(tmp_path):
    site, config_path = FeatureSite(0, ["session_ids", "print_views"]), tmp_path / "crawlsight.toml"
    config_path.write_text(site.toml)
    with SimulatedCrawl(tmp_path, site.toml, site) as crawl:
        findings = list_findings(crawl.run_to_end().open_snapshot(), crawl.store)
        write_findings(config_path, msgspec.to_builtins(findings))
        assert [finding.safe for finding in findings] == [True, True]
        crawl.store_rules(config_path.read_text())
        snapshot = crawl.open_snapshot()
        assert list_findings(snapshot, crawl.store) == []
        assert list(list_stranded_pages(snapshot, FilterParameters())) == []
        query = WhatIfParameters(do_not_crawl=[findings[1].value])
        assert simulate_added_rules(snapshot, query).removed == 0
