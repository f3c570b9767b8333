import pytest

from tests.support.feed_simulation import CONFIGURATION, PAY_URL, ROOT_URL, FeedSimulation
from tests.support.simulation import Page


@pytest.fixture
def simulation(tmp_path):
    """A completed crawl of two public pages."""
    web = {ROOT_URL: Page("front", [PAY_URL]), PAY_URL: Page("pay")}
    with FeedSimulation(tmp_path, CONFIGURATION, web) as simulation:
        simulation.run_full_crawl()
        assert simulation.public_urls == {ROOT_URL, PAY_URL}
        yield simulation
