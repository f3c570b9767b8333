"""`diet --apply`, followed by a new crawl, on randomly generated sites."""

import msgspec
import pytest

from crawlsight.config.diet_settings import write_findings
from crawlsight.reporter.diet.report import list_findings
from tests.support.simulated_crawl import SimulatedCrawl
from tests.unit.reporter.diet.generated_site import find_markers
from tests.unit.reporter.diet.site_features import DISTINCT_CONTENT_FEATURES, FeatureSite
from tests.unit.reporter.diet.waste_features import WASTE_FEATURES


def collect_indexed_markers(crawl, site):
    return {marker for url in crawl.indexed_urls for marker in find_markers(site(url))}


@pytest.mark.parametrize("seed", range(3))
def test_the_diet_drops_90_percent_of_the_waste_and_no_distinct_page(tmp_path, seed):
    site = FeatureSite(seed, WASTE_FEATURES + DISTINCT_CONTENT_FEATURES)
    config_path = tmp_path / "crawlsight.toml"
    config_path.write_text(site.toml)
    with SimulatedCrawl(tmp_path, site.toml, site) as before:
        findings = list_findings(before.run_to_end().open_snapshot(), before.store)
        write_findings(config_path, msgspec.to_builtins(findings))
        with SimulatedCrawl(tmp_path, config_path.read_text(), site) as after:
            after.run_to_end()
            lost = collect_indexed_markers(before, site) - collect_indexed_markers(after, site)

    waste_count = sum(map(site.is_waste, before.fetched_urls))
    assert lost == set()
    assert waste_count > 400
    assert len(before.fetched_urls) - len(after.fetched_urls) >= 0.9 * waste_count
    assert sum(map(site.is_waste, after.fetched_urls)) <= 0.1 * waste_count
