"""The crawl state is one event, so a request that would take it over Kafka's limit is refused."""

import pytest

from crawlsight.common.backends.kafka.topic_admin import MAX_MESSAGE_BYTES
from crawlsight.common.bus.routing import EventConsumer
from crawlsight.common.bus.topics import Topic
from tests.support.simulation import Simulation, create_star_site

ROOT = "http://h/"
REQUESTS = {
    "pause": lambda simulation, url: simulation.send_command("pause", prefixes=[url]),
    "purge": lambda simulation, url: simulation.send_command("purge", prefixes=[url]),
    "move": lambda simulation, url: simulation.send_command("move", url=url, redirect_url=ROOT),
}


@pytest.mark.parametrize("action", REQUESTS)
def test_a_request_that_would_make_the_crawl_state_too_large_is_refused(tmp_path, action):
    web = create_star_site(ROOT, 2)
    with Simulation(tmp_path, f'start_urls = ["{ROOT}"]', web) as simulation:
        bus = simulation.backend.bus
        dead_letters = EventConsumer(bus, [Topic.DEAD_LETTERS], "test")
        for index in range(5):
            REQUESTS[action](simulation, f"http://other/{index}{'x' * 900_000}")
        assert set(simulation.advance_time()) == web.keys()
        assert max(len(body) for _, body in bus.scan_messages(Topic.CHANGES)) < MAX_MESSAGE_BYTES
        errors = [letter.error for _, letter in dead_letters.poll_events(0)]
        assert len(errors) == 2 and all("would exceed 3,000,000 bytes" in error for error in errors)
