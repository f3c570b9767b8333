"""One contract for both buses."""

import os
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from kafka import KafkaProducer
from kafka.record import default_records

from crawlsight.common.backends.sqlite.bus import StaticAssignment
from crawlsight.common.bus.interface import Message, get_sink_group
from crawlsight.common.bus.routing import EventConsumer, publish_events
from crawlsight.common.bus.topics import Topic
from crawlsight.common.model.commands import Command
from tests.support.cli import wait_until

PAGES = [Topic.PAGES]


def poll_items(poll, count):
    items = []
    wait_until(lambda: items.extend(poll(0.1)) or len(items) >= count)
    return items


def receive_messages(subscription, count):
    return poll_items(subscription.poll_messages, count)


def create_messages(partition_count, count):
    return [Message(Topic.PAGES, n % partition_count, b"%05d" % n) for n in range(count)]


def test_messages_arrive_once_and_in_order_within_a_partition(open_bus):
    bus = open_bus()
    sent = create_messages(3, 900)
    bus.publish_messages(sent)
    with closing(bus.create_subscription(PAGES, "g")) as subscription:
        delivered = receive_messages(subscription, len(sent))
        assert subscription.poll_messages(0.1) == []
    assert sorted(delivered, key=lambda message: message.partition) == sorted(
        sent, key=lambda message: message.partition
    )


def test_only_uncommitted_messages_are_redelivered(open_bus):
    bus = open_bus()
    first, second = create_messages(1, 2)
    bus.publish_messages([first])
    with closing(bus.create_subscription(PAGES, "g")) as subscription:
        assert receive_messages(subscription, 1) == [first]
        assert subscription.commit_offsets()
        bus.publish_messages([second])
        assert receive_messages(subscription, 1) == [second]
    with closing(open_bus().create_subscription(PAGES, "g")) as successor:
        assert receive_messages(successor, 1) == [second]


def test_each_group_receives_every_message(open_bus):
    bus = open_bus()
    with (
        closing(bus.create_subscription(PAGES, "a")) as first_member,
        closing(bus.create_subscription(PAGES, "b")) as second_member,
    ):
        sent = create_messages(1, 5)
        bus.publish_messages(sent)
        assert receive_messages(first_member, 5) == sent
        first_member.commit_offsets()
        assert receive_messages(second_member, 5) == sent


def test_members_share_the_partitions(open_bus):
    buses = [open_bus(StaticAssignment(n, 2)) for n in range(2)]
    count = buses[0].get_partition_count(Topic.PAGES)
    subscriptions = [bus.create_subscription(PAGES, "g") for bus in buses]

    def poll_subscriptions():
        with ThreadPoolExecutor(2) as executor:
            batches = executor.map(
                lambda subscription: subscription.poll_messages(0.2), subscriptions
            )
            return [message for batch in batches for message in batch]

    def wait_for_assignment(subscription):
        wait_until(
            lambda: (
                subscription.poll_messages(0.1)
                or all(len(member.partitions) == count / 2 for member in subscriptions)
            )
        )

    with ThreadPoolExecutor(2) as executor:
        list(executor.map(wait_for_assignment, subscriptions))
    sent = create_messages(count, 48)
    buses[0].publish_messages(sent)
    delivered = []
    wait_until(lambda: delivered.extend(poll_subscriptions()) or len(delivered) >= len(sent))
    assert subscriptions[0].partitions.isdisjoint(subscriptions[1].partitions)
    assert Counter(delivered) == Counter(sent)
    for subscription in subscriptions:
        subscription.close()


def test_lag_counts_messages_until_the_commit_and_compares_with_an_earlier_lag(open_bus):
    bus = open_bus()
    empty_lag = bus.get_consumer_lag(PAGES, "g")
    bus.publish_messages(create_messages(2, 3))
    with closing(bus.create_subscription(PAGES, "g")) as subscription:
        receive_messages(subscription, 3)
        polled_lag = bus.get_consumer_lag(PAGES, "g")
        subscription.commit_offsets()
    committed_lag = bus.get_consumer_lag(PAGES, "g")
    assert (empty_lag.message_count, polled_lag.message_count, committed_lag.message_count) == (
        0,
        3,
        0,
    )
    assert committed_lag.has_caught_up_with(polled_lag) and not polled_lag.has_caught_up_with(
        polled_lag
    )
    bus.publish_messages([Message(Topic.PAGES, 0, b"later")])
    later_lag = bus.get_consumer_lag(PAGES, "g")
    assert later_lag.message_count == 1
    assert later_lag.has_caught_up_with(polled_lag) and later_lag.has_caught_up_with(empty_lag)


def test_a_message_of_three_megabytes_is_delivered(open_bus):
    bus = open_bus()
    message = Message(Topic.PAGES, 0, os.urandom(3_000_000))
    bus.publish_messages([message])
    with closing(bus.create_subscription(PAGES, "g")) as subscription:
        assert receive_messages(subscription, 1) == [message]


def test_threads_may_publish_concurrently(open_bus):
    bus = open_bus()
    sent = create_messages(4, 64)
    with ThreadPoolExecutor(8) as executor:
        list(executor.map(lambda message: bus.publish_messages([message]), sent))
    with closing(bus.create_subscription(PAGES, "g")) as subscription:
        assert Counter(receive_messages(subscription, len(sent))) == Counter(sent)


def test_an_undecodable_event_becomes_a_dead_letter_and_the_next_one_arrives(open_bus):
    bus = open_bus()
    bus.publish_messages([Message(Topic.COMMANDS, 0, b"not avro")])
    publish_events(bus, [Command(action="apply")])
    with closing(EventConsumer(bus, [Topic.COMMANDS], "g")) as consumer:
        assert poll_items(consumer.poll_events, 1) == [(0, Command(action="apply"))]
    with closing(EventConsumer(bus, [Topic.DEAD_LETTERS], "operator")) as consumer:
        [(_, dead_letter)] = poll_items(consumer.poll_events, 1)
    assert (dead_letter.topic, dead_letter.body) == ("commands", b"not avro")


def test_a_group_detects_that_it_has_missed_messages(open_bus):
    bus = open_bus()
    with closing(bus.create_subscription([Topic.CHANGES], "steady")) as subscription:
        bus.publish_messages([Message(Topic.CHANGES, 0, b"first")])
        [(offset, _)] = bus.scan_messages(Topic.CHANGES)
        receive_messages(subscription, 1)
        subscription.commit_offsets()
    bus.delete_messages(Topic.CHANGES, offset)
    assert bus.has_missed_messages(Topic.CHANGES, "late")
    assert not bus.has_missed_messages(Topic.CHANGES, "steady")


@pytest.mark.parametrize("open_bus", ["sqlite"], indirect=True)
@pytest.mark.parametrize("sink_name", ["opensearch", "webhook"])
def test_messages_are_retained_for_a_sink_and_a_reporter_across_a_restart(open_bus, sink_name):
    bus = open_bus()
    sink_group = get_sink_group(sink_name)
    sink = bus.create_subscription([Topic.CHANGES], sink_group)
    first, second = (Message(Topic.CHANGES, 0, body) for body in (b"first", b"second"))
    bus.publish_messages([first])
    receive_messages(sink, 1)
    sink.commit_offsets()
    assert receive_messages(bus.create_subscription([Topic.CHANGES], "reporter"), 1) == [first]

    bus.publish_messages([second])
    bus.reset_consumer_groups(keep_groups=[sink_group])
    reporter = bus.create_subscription([Topic.CHANGES], "reporter")
    receive_messages(reporter, 2)
    reporter.commit_offsets()
    assert not bus.has_missed_messages(Topic.CHANGES, sink_group)
    assert [body for _, body in bus.scan_messages(Topic.CHANGES)] == [second.body]
    bus.reset_consumer_groups()
    assert bus.has_missed_messages(Topic.CHANGES, sink_group)


@pytest.mark.parametrize("open_bus", ["kafka"], indirect=True)
def test_an_evicted_member_that_rejoins_drops_its_polled_records(open_bus, monkeypatch):
    bus = open_bus()
    first, second = create_messages(1, 2)
    bus.publish_messages([first])
    with closing(bus.create_subscription(PAGES, "g")) as evicted_member:
        poll, successor_messages = evicted_member._consumer.poll, []

        def poll_and_leave_group(**options):
            batch = poll(**options)
            if batch and not successor_messages:
                evicted_member._consumer._coordinator.maybe_leave_group()
                bus.publish_messages([second])
                with closing(bus.create_subscription(PAGES, "g")) as successor:
                    successor_messages.extend(receive_messages(successor, 2))
                    assert successor.commit_offsets()
            return batch

        monkeypatch.setattr(evicted_member._consumer, "poll", poll_and_leave_group)
        delivered = []
        wait_until(
            lambda: delivered.extend(evicted_member.poll_messages(0.1)) or successor_messages
        )
        evicted_member.commit_offsets()
    assert (delivered, successor_messages) == ([], [first, second])
    assert bus.get_consumer_lag(PAGES, "g").message_count == 0


@pytest.mark.parametrize("open_bus", ["kafka"], indirect=True)
def test_another_producer_may_use_a_codec_that_is_not_installed(open_bus, cluster, monkeypatch):
    bus = open_bus()
    body = b"link " * 1000
    producer = KafkaProducer(bootstrap_servers=cluster.kafka_address, compression_type="gzip")
    with closing(producer):
        producer.send(bus.get_qualified_name(Topic.URLS), body, partition=0).get(60)
    monkeypatch.setattr(default_records.codecs, "has_gzip", lambda: False)
    with closing(bus.create_subscription([Topic.URLS], "g")) as subscription:
        assert receive_messages(subscription, 1) == [Message(Topic.URLS, 0, body)]
