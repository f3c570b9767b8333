"""Dead letters are listed and replayed in the same way on both buses."""

from contextlib import closing

from crawlsight.admin.dead_letter_queue import (
    discard_dead_letters,
    list_dead_letters,
    replay_dead_letters,
)
from crawlsight.admin.result_types import DeadLetterDiscardResult, DeadLetterReplayResult
from crawlsight.common.bus import routing
from crawlsight.common.bus.codec import encode_event
from crawlsight.common.bus.interface import Message
from crawlsight.common.bus.routing import EventConsumer, publish_events
from crawlsight.common.bus.topics import Topic
from crawlsight.common.model.commands import Command
from crawlsight.common.model.events import DeadLetter
from crawlsight.common.runtime.backend import Deployment
from crawlsight.common.settings.connections import ConnectionSettings
from tests.support.cli import wait_until


def poll_until_dead_letter(consumer, count):
    wait_until(
        lambda: consumer.poll_events(0.1) or consumer.received_counts[Topic.DEAD_LETTERS] >= count
    )
    consumer.commit_offsets()


def summarize_dead_letters(bus):
    return [(row.topic, row.partition, row.size, row.replayable) for row in list_dead_letters(bus)]


def test_an_undecodable_message_is_listed_once_for_any_number_of_groups(open_bus):
    bus = open_bus()
    assert summarize_dead_letters(bus) == []
    assert replay_dead_letters(bus) == DeadLetterReplayResult(replayed=0, kept=0)
    with (
        closing(EventConsumer(bus, [Topic.PAGES], "a")) as first_consumer,
        closing(EventConsumer(bus, [Topic.PAGES], "b")) as second_consumer,
    ):
        bus.publish_messages([Message(Topic.PAGES, 3, b"not avro")])
        for attempt in (1, 2):
            poll_until_dead_letter(first_consumer, attempt)
            poll_until_dead_letter(second_consumer, attempt)
            assert (
                summarize_dead_letters(bus)
                == summarize_dead_letters(bus)
                == [("pages", 3, 8, True)]
            )
            assert replay_dead_letters(bus) == DeadLetterReplayResult(replayed=1, kept=0)
            assert summarize_dead_letters(bus) == []
            assert bus.get_consumer_lag([Topic.PAGES], "a").message_count == 1


def test_an_upgraded_consumer_receives_the_replayed_event(open_bus, monkeypatch):
    bus = open_bus()
    command = Command(action="apply")
    publish_events(bus, [command])
    with monkeypatch.context() as older_release:
        older_release.delitem(routing.EVENT_TOPICS, Command)
        with closing(EventConsumer(bus, [Topic.COMMANDS], "g")) as consumer:
            poll_until_dead_letter(consumer, 1)
    replay_dead_letters(bus)
    with closing(EventConsumer(bus, [Topic.COMMANDS], "g")) as consumer:
        assert wait_until(lambda: consumer.poll_events(0.1)) == [(0, command)]
    assert summarize_dead_letters(bus) == []


def test_an_unreplayable_dead_letter_is_kept_until_it_is_discarded(open_bus):
    bus = open_bus()
    truncated_letter = DeadLetter(topic="pages", error="damaged", body=b"the start", size=5_000_000)
    bus.publish_messages(
        [Message(Topic.DEAD_LETTERS, 0, body) for body in (encode_event(truncated_letter), b"junk")]
    )
    assert replay_dead_letters(bus) == DeadLetterReplayResult(replayed=0, kept=2)
    assert summarize_dead_letters(bus) == [
        ("pages", 0, 5_000_000, False),
        ("dead_letters", 0, 4, False),
    ]
    assert discard_dead_letters(bus) == DeadLetterDiscardResult(discarded=2)
    assert summarize_dead_letters(bus) == []


def test_the_command_lists_replays_and_discards(cli, serve_site):
    cli.run_command("dead-letters", expected_status=1)
    assert not cli.data_directory.path.exists()
    with Deployment(cli.data_directory, ConnectionSettings()).open_backend(create=True) as backend:
        backend.bus.publish_messages([Message(Topic.URLS, 0, b"not avro")])
    site = serve_site().add_home_page()
    cli.crawl_site(site)
    dead_letter = cli.get_json_row("dead-letters")
    assert (dead_letter["topic"], dead_letter["size"]) == (
        "urls",
        8,
    ) and "no schema" in dead_letter["error"]
    assert cli.run_command("dead-letters", "--replay").stdout == "Replayed 1.\n"
    assert cli.run_command("dead-letters").stdout == "There are no dead letters.\n"
    cli.crawl_site(site)
    assert cli.run_command("dead-letters").stdout.count("urls/0") == 1
    assert cli.get_json_row("dead-letters", "--discard") == {"discarded": 1}
