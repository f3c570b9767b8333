"""Faults for a crawl on a cluster. Each waits for an injection point, and verifies its effect."""

import signal
import time
from contextlib import closing

from crawlsight.admin import dead_letter_queue
from crawlsight.common.backends.kafka.bus import KafkaBus
from crawlsight.common.bus.codec import encode_event
from crawlsight.common.bus.interface import Message
from crawlsight.common.bus.topics import Topic
from crawlsight.common.model.changes import Changes
from crawlsight.common.model.commands import Command
from crawlsight.common.model.events import Discovery, DiscoveryBatch
from crawlsight.config import loader
from crawlsight.frontier.scheduler.leases import CLOCK_SKEW_SECONDS, DEADLINE_SECONDS
from crawlsight.reporter.projection.snapshot import ProjectionSnapshot


def shuffle_items(experiment, items):
    return experiment.random.sample(items, len(items))


def kill_services(experiment, *service_names):
    """Also starts a replacement for each, as an orchestrator would."""
    experiment.wait_for_injection_point(f"kill -9 {', '.join(service_names)}")
    targets = [
        experiment.random.choice(experiment.list_running_processes(name)) for name in service_names
    ]
    for target in targets:
        experiment.wait_for_exit(target, signal.SIGKILL)
        experiment.start_service(target.service_name, target.data_directory)


def add_replicas(experiment, *service_names):
    experiment.wait_for_injection_point(f"add a second {', '.join(service_names)}")
    experiment.wait_until_ready(*map(experiment.start_service, service_names))


def stop_oldest_replicas(experiment, *service_names):
    """The oldest replica is the one that certainly has work in progress."""
    experiment.wait_for_injection_point(f"SIGTERM the first {', '.join(service_names)}")
    experiment.stop_gracefully(
        *(experiment.list_running_processes(service_name)[0] for service_name in service_names)
    )


def end_exactly_once_phase(experiment):
    """Pages that have been fetched so far must not be fetched again after any later fault."""
    experiment.exactly_once_until = time.monotonic()
    # A page that was lost would have to be fetched again before it had an outcome.
    requested_urls = {url for url, _ in experiment.web.list_requests()}
    data_directory = experiment.list_running_processes("reporter")[0].data_directory
    experiment.wait_until(
        "the outcomes of what was fetched", lambda: _have_outcomes(data_directory, requested_urls)
    )


def _have_outcomes(data_directory, urls):
    with closing(ProjectionSnapshot(data_directory)) as snapshot:
        records = snapshot.tables.get_records(list(urls))
    return len(records) == len(urls) and not any(record.pending for record in records)


def freeze_service(experiment, service_name):
    """Suspends the only replica until a new one has taken over all hosts, and then resumes it."""
    [target] = experiment.list_running_processes(service_name)
    experiment.wait_for_injection_point(f"SIGSTOP the {service_name}")
    target.send_group_signal(signal.SIGSTOP)
    frozen_at = time.monotonic()
    experiment.start_service(service_name)
    # By then its group membership, and every lease that it issued or held, has expired.
    expired_at = frozen_at + DEADLINE_SECONDS + experiment.timeout + CLOCK_SKEW_SECONDS
    experiment.wait_until(
        f"another {service_name} to take over",
        lambda: all(site.request_log[-1].started_at > expired_at for site in experiment.web.sites),
    )
    experiment.wait_for_injection_point(f"SIGCONT it after {time.monotonic() - frozen_at:.0f} s")
    if service_name == "fetcher":
        experiment.resumed_at = time.monotonic()
    target.send_group_signal(signal.SIGCONT)
    experiment.wait_for_progress(20, f"the crawl to continue with two of the {service_name}")
    # The resumed replica must then finish the crawl alone, which proves that it has recovered.
    experiment.wait_for_injection_point(f"SIGTERM the {service_name} that took over")
    experiment.stop_gracefully(experiment.list_running_processes(service_name)[-1])


def restart_node(experiment, node, stop_method):
    experiment.wait_for_injection_point(f"{stop_method} {node.name}, and start it again")
    getattr(node, stop_method)()
    node.start()


def kill_node(experiment, node):
    experiment.wait_for_injection_point(f"kill {node.name} permanently")
    node.kill()
    # The leases in flight make some progress in any case.
    experiment.wait_for_progress(30, f"the crawl to continue without {node.name}")


def start_services_before_servers(experiment, cluster):
    """The first services fetch some pages, and their replacements start with no server running."""
    experiment.wait_for_injection_point("stop the services and both servers")
    old_services = experiment.list_running_processes()
    experiment.stop_gracefully(*old_services)
    cluster.stop()
    experiment.record_fault("start the services, then Kafka, then Cassandra")
    services = [
        experiment.start_service(service.service_name, service.data_directory)
        for service in old_services
    ]
    for name in ("Kafka", "Cassandra"):
        experiment.wait_until(
            f"each service to log that {name} is down",
            lambda name=name: all(_has_logged_outage(service.output, name) for service in services),
        )
        cluster.nodes[name.lower()].start()


def _has_logged_outage(log, server):
    return any(f"{server} at" in line and "cannot be reached" in line for line in log.splitlines())


def inject_garbage(experiment):
    config_file = experiment.cli.working_directory / "crawlsight.toml"
    connections = loader.load_configuration(config_file).connections
    with closing(KafkaBus(connections.name, connections.kafka)) as bus:
        messages = [
            Message(topic, partition, body)
            for topic in Topic
            for partition in range(bus.get_partition_count(topic))
            for body in _create_invalid_bodies(experiment.random, topic)
        ]
        experiment.wait_for_injection_point(
            f"inject {len(messages)} undecodable events, on all {len(Topic)} topics"
        )
        bus.publish_messages(messages)
        sent = {(topic, partition, len(body)) for topic, partition, body in messages}

        def are_all_listed():
            rows = dead_letter_queue.list_dead_letters(bus)
            time.sleep(0.5)
            return sent <= {(row.topic, row.partition, row.size) for row in rows}

        experiment.wait_until("each to be listed as a dead letter", are_all_listed)


def _create_invalid_bodies(rng, topic):
    """An empty body, random bytes, an unknown schema, another topic's event, a truncated event."""
    links = DiscoveryBatch(links=[Discovery(url="http://127.0.0.1/a-url-that-is-truncated")])
    valid_event = {Topic.COMMANDS: Command(action="pause"), Topic.CHANGES: Changes()}.get(
        topic, links
    )
    wrong_topic_body = encode_event(links if topic is not Topic.URLS else Command(action="pause"))
    unknown_schema_body = b"\xc3\x01" + rng.randbytes(200)
    return [
        b"",
        rng.randbytes(rng.randint(300, 3000)),
        unknown_schema_body,
        wrong_topic_body,
        encode_event(valid_event)[:11],
    ]
