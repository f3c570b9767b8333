"""One crawl with the faults that do not affect the shared Kafka and Cassandra."""

from contextlib import closing

import pytest

from tests.chaos import fault_injection
from tests.chaos.experiment import SERVICE_NAMES, Experiment, format_cluster_config, run_baseline
from tests.chaos.generated_web import GeneratedWeb

SEED = 7


@pytest.mark.timeout(900)
def test_a_crawl_with_faults_has_the_outcome_of_the_baseline(cluster, tmp_path):
    servers = [cluster.kafka_address], ["127.0.0.1"], cluster.cassandra_port
    cluster_toml = format_cluster_config(*servers, **cluster.cassandra_login)
    with closing(GeneratedWeb(SEED, pages_per_slot=35)) as web:
        baseline = run_baseline(web, tmp_path / "baseline")
        with closing(
            Experiment(web, tmp_path / "short", SEED, cluster_toml=cluster_toml, timeout=8)
        ) as experiment:
            experiment.start_crawl()
            fault_injection.inject_garbage(experiment)
            fault_injection.add_replicas(experiment, "frontier", "fetcher")
            fault_injection.stop_oldest_replicas(experiment, "frontier", "fetcher")
            fault_injection.end_exactly_once_phase(experiment)
            fault_injection.kill_services(experiment, *SERVICE_NAMES)
            results = experiment.run_checks(baseline)

    reasons = baseline.outcome.records["counts"]["reasons"]
    assert {"duplicate", "redirect", "canonical", "not_found", "http_error"} <= reasons.keys()
    assert "once" in results and results == {check: [] for check in results}
