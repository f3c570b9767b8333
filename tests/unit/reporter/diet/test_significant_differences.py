"""Variants that differ in a sign, a number, a word or the order of words are never safe to drop."""

import pytest

from crawlsight.common.policy.page_text import PageText
from tests.unit.reporter.diet.site_features import FeatureSite
from tests.unit.reporter.diet.test_findings import crawl_and_list_findings

DIFFERENCES = [
    ("+97 degrees", "-97 degrees"),
    ("97 degrees", "<span>-</span>97 degrees"),
    ("&lt;5 mg", "&gt;5 mg"),
    ("costs $40", "costs €40"),
    ("12 degrees", "31 degrees"),
    ("The office is open", "The office is closed"),
    ("Parking is not allowed", "Parking is allowed"),
    ("Parking is allowed", "Parking is not allowed"),
    ("Parking: yes", "Parking: no"),
    ("Owls beat Foxes", "Foxes beat Owls"),
    ("minimum 3 maximum 8", "minimum 8 maximum 3"),
    ("Meals served 120", "Meals served 340"),
    ("Best lap 1:02:03", "Best lap 1:04:59"),
]


def build_site(original_text, variant_text, variant_url):
    site = FeatureSite(0, [])
    articles = site.generate_articles()
    for path, (title, text) in articles.items():
        site.add_page(path, title, f"{text} {original_text} today", [variant_url.format(path)])
        site.add_page(variant_url.format(path), title, f"{text} {variant_text} today", [path])
    site.add_hub_page("/all", articles)
    return site


@pytest.mark.parametrize("variant_url", ["{}?region=south", "/south{}"])
@pytest.mark.parametrize(("original_text", "variant_text"), DIFFERENCES)
def test_a_variant_with_other_content_is_kept(tmp_path, original_text, variant_text, variant_url):
    findings = crawl_and_list_findings(
        tmp_path, build_site(original_text, variant_text, variant_url)
    )
    assert [finding for finding in findings if finding.safe] == []


@pytest.mark.parametrize("variant_url", ["{}?region=south", "/south{}"])
def test_a_variant_with_the_same_content_is_dropped(tmp_path, variant_url):
    findings = crawl_and_list_findings(
        tmp_path, build_site("+97 degrees", "+97 degrees", variant_url)
    )
    assert [finding.safe for finding in findings] == [True]


@pytest.mark.parametrize(
    ("text", "expected_words"),
    [
        ("Total 12 2027-01-02 10:11:12", {"2027-01-02", "10:11:12"}),
        ("Rendered at 10:11:12", {"10:11:12"}),
        ("Generated in 0.25 seconds", {"0.25"}),
        ("Updated 2 May at 10:30", {"2", "may", "10:30"}),
        ("You are visitor 812", {"812"}),
        ("Generated 97 MWh", set()),
        ("Built 1987", set()),
        ("Latitude 51.507351", set()),
        ("Departs 06:10:00", set()),
    ],
)
def test_only_timestamps_and_counters_are_volatile(text, expected_words):
    assert PageText("http://h/", "", text).volatile_words.keys() == expected_words
