"""Times the events that any Kafka client may send, until the reports show each one's effect."""

import time
from contextlib import closing

import requests
from kafka import KafkaProducer

from crawlsight.common.bus.codec import encode_event
from crawlsight.common.bus.routing import EVENT_TOPICS
from crawlsight.common.model.commands import Recrawl
from crawlsight.common.model.events import Discovery, DiscoveryBatch, Event

from .fleet import Fleet
from .generated_site import GeneratedSite
from .timing import wait_until


def time_events(fleet: Fleet, site: GeneratedSite, console_url: str) -> dict[str, float]:
    """Returns seconds, keyed by the equivalent command, or by the event's name if it has none."""

    def get_url_state(url: str) -> object:
        parameters = {"url": url, "format": "json"}
        explanation = requests.get(f"{console_url}why", parameters, timeout=60).json()
        return explanation["status"], explanation["history"]

    def time_event(event: Event, url: str) -> float:
        initial_state = get_url_state(url)
        started_at = time.perf_counter()
        producer.send(f"{fleet.name}.{EVENT_TOPICS[type(event)]}", encode_event(event)).get()
        wait_until(lambda: get_url_state(url) != initial_state, poll_interval=0.02)
        return time.perf_counter() - started_at

    listed_url = f"{site.url}topic-0/article-501.html"
    matched_url = f"{site.url}topic-0/article-601.html"
    new_url = f"{site.url}topic-0/article-new.html"
    scenarios: dict[str, tuple[Event, str]] = {
        "recrawl {page} --wait": (Recrawl(urls=[listed_url]), listed_url),
        "recrawl --pattern /article-600. --wait": (Recrawl(pattern="/article-601."), matched_url),
        "Discoveries": (DiscoveryBatch(links=[Discovery(url=new_url)]), new_url),
    }
    with closing(KafkaProducer(bootstrap_servers=fleet.brokers)) as producer:
        return {name: time_event(event, url) for name, (event, url) in scenarios.items()}
