"""The Dockerfile and the Compose file, as far as they can be checked without Docker."""

import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

from crawlsight.cli import arguments
from crawlsight.config import loader

ROOT = Path(__file__).parents[3]
DEPLOY_DIRECTORY = ROOT / "deploy"
DOCKERFILE = (DEPLOY_DIRECTORY / "Dockerfile").read_text()
SERVICES = yaml.safe_load((DEPLOY_DIRECTORY / "compose.yaml").read_text())["services"]


def find_instructions(name):
    return re.findall(rf"^{name} (.+)$", DOCKERFILE, re.MULTILINE)


def test_the_image_is_built_from_exactly_the_package_sources():
    copied_sources = (
        line.split()[:-1] for line in find_instructions("COPY") if "--from" not in line
    )
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    expected_sources = {"pyproject.toml", "constraints.txt", project["project"]["readme"]}
    expected_sources |= {*project["project"]["license-files"]}
    expected_sources |= {*project["tool"]["setuptools"]["package-dir"].values()}
    ignore_patterns = (ROOT / ".dockerignore").read_text().splitlines()
    assert {source for sources in copied_sources for source in sources} == expected_sources
    assert (
        "*" in ignore_patterns
        and {line[1:] for line in ignore_patterns if line[0] == "!"} == expected_sources
    )


def test_the_image_runs_under_an_init_and_not_as_root():
    [user], [entrypoint] = find_instructions("USER"), find_instructions("ENTRYPOINT")
    assert all(int(number) > 0 for number in user.split(":"))
    assert json.loads(entrypoint) == ["tini", "--", "crawlsight"]


def test_the_compose_file_matches_its_schema():
    command = [sys.executable, "-m", "check_jsonschema", "--builtin-schema", "vendor.compose-spec"]
    result = subprocess.run(
        [*command, DEPLOY_DIRECTORY / "compose.yaml"], capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("name", ["frontier", "fetcher", "indexer", "reporter"])
def test_each_service_serves_metrics_on_the_scraped_port(name):
    service = SERVICES[name]
    args = arguments.parse_arguments(service["command"])
    assert (args.command, args.service, args.metrics) == ("run", name, ("0.0.0.0", 9100))
    compile(service["healthcheck"]["test"][-1], "healthcheck", "exec")
    if name != "reporter":
        assert not service.keys() & {"ports", "container_name"}, "these keys prevent scaling"


def test_the_configuration_names_these_servers_and_no_site():
    assert arguments.parse_arguments(SERVICES["apply"]["command"]).command == "apply"
    mount = f"./crawlsight.toml:{find_instructions('WORKDIR')[-1]}/{loader.DEFAULT_FILE}:ro"
    assert all(mount in service["volumes"] for service in SERVICES.values() if "build" in service)
    connections, settings = loader.load_configuration(DEPLOY_DIRECTORY / "crawlsight.toml")
    [broker], [node] = connections.kafka.bootstrap_servers, connections.cassandra.contact_points
    assert SERVICES["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"].endswith(f"//{broker}")
    assert SERVICES[node]["image"].startswith("cassandra:")
    assert not any(crawler.start_urls for crawler in settings.crawlers.values())


def test_every_mounted_file_exists():
    mounts = (mount for service in SERVICES.values() for mount in service["volumes"])
    sources = {mount.partition(":")[0] for mount in mounts if mount.startswith("./")}
    assert (
        sources and [source for source in sources if not (DEPLOY_DIRECTORY / source).exists()] == []
    )


def test_ports_are_on_loopback_and_no_password_has_a_default():
    ports = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert ports and all(port.startswith("127.0.0.1:") for port in ports)
    secrets = [
        value
        for service in SERVICES.values()
        for name, value in service.get("environment", {}).items()
        if name.endswith(("PASSWORD", "TOKEN"))
    ]
    assert secrets and all(re.fullmatch(r"\$\{\w+:(\?.+|-)\}", value) for value in secrets)


def test_cassandra_starts_with_a_durable_commit_log(tmp_path):
    settings, entrypoint_script = tmp_path / "cassandra.yaml", tmp_path / "docker-entrypoint.sh"
    settings.write_text("commitlog_sync: periodic\ncommitlog_sync_period: 10000ms\nnum_tokens: 16")
    entrypoint_script.write_text('#!/bin/sh\necho "$@"\n')
    entrypoint_script.chmod(0o700)
    command = [argument.replace("$$", "$") for argument in SERVICES["cassandra"]["entrypoint"]]
    environment = {"CASSANDRA_CONF": str(tmp_path), "PATH": f"{tmp_path}:{os.defpath}"}
    assert subprocess.check_output(command, env=environment) == b"cassandra -f\n"
    assert yaml.safe_load(settings.read_text()) == {"commitlog_sync": "batch", "num_tokens": 16}
