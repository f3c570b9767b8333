"""The manifests, as far as they can be checked without a cluster."""

import tomllib
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from crawlsight.cli import arguments
from crawlsight.config import loader

ROOT = Path(__file__).parents[3]
MANIFEST_DIRECTORY = ROOT / "deploy" / "kubernetes"
KUBERNETES_VERSION = "1.37"
KUSTOMIZATION = yaml.safe_load((MANIFEST_DIRECTORY / "kustomization.yaml").read_text())
MANIFEST_FILES = [name for name in KUSTOMIZATION["resources"] if name.endswith(".yaml")]
OBJECTS = {
    f"{resource['kind']}/{resource['metadata']['name']}": resource
    for name in MANIFEST_FILES
    for resource in yaml.safe_load_all((MANIFEST_DIRECTORY / name).read_text())
}
PODS = {
    resource["metadata"]["name"]: resource["spec"]["template"]
    for resource in OBJECTS.values()
    if "template" in resource["spec"]
}
CONNECTIONS, SETTINGS = loader.load_configuration(MANIFEST_DIRECTORY / "crawlsight.toml")


def parse_pod_arguments(name):
    [container] = PODS[name]["spec"]["containers"]
    return arguments.parse_arguments(container["args"])


def test_the_kustomization_lists_every_manifest_and_the_current_version():
    assert {path.name for path in MANIFEST_DIRECTORY.glob("*.yaml")} == {
        *MANIFEST_FILES,
        "kustomization.yaml",
    }
    base_names = {*KUSTOMIZATION["resources"]} - {*MANIFEST_FILES}
    for directory in MANIFEST_DIRECTORY, *(MANIFEST_DIRECTORY / name for name in base_names):
        kustomization = yaml.safe_load((directory / "kustomization.yaml").read_text())
        [generator] = kustomization["configMapGenerator"]
        assert all((directory / name).exists() for name in generator["files"])
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert [image["newTag"] for image in KUSTOMIZATION["images"]] == [version]


@pytest.mark.parametrize("name", [name for name in OBJECTS if "ScaledObject" not in name])
def test_each_object_matches_its_schema(name):
    assert (
        kubernetes_validate.validate(OBJECTS[name], KUBERNETES_VERSION, strict=True)
        == KUBERNETES_VERSION
    )


@pytest.mark.parametrize("name", PODS)
def test_each_pod_is_unprivileged_and_has_resource_limits(name):
    pod = PODS[name]["spec"]
    [container] = pod["containers"]
    assert pod["securityContext"]["runAsNonRoot"] and not pod["automountServiceAccountToken"]
    assert pod["securityContext"]["seccompProfile"] == {"type": "RuntimeDefault"}
    assert container["securityContext"] == {
        "allowPrivilegeEscalation": False,
        "readOnlyRootFilesystem": True,
        "capabilities": {"drop": ["ALL"]},
    }
    assert container["resources"]["requests"]["cpu"] and container["resources"]["limits"]["memory"]


@pytest.mark.parametrize("name", ["frontier", "fetcher", "indexer", "reporter"])
def test_each_service_has_probes_a_headless_service_and_a_grace_period(name):
    args, pod, service = parse_pod_arguments(name), PODS[name], OBJECTS[f"Service/{name}"]["spec"]
    [container] = pod["spec"]["containers"]
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    assert (args.service, args.metrics) == (name, ("0.0.0.0", ports["metrics"]))
    assert container["livenessProbe"]["httpGet"] == {"path": "/healthz", "port": "metrics"}
    assert container["readinessProbe"]["httpGet"] == {"path": "/readyz", "port": "metrics"}
    assert (service["clusterIP"], service["selector"]) == ("None", pod["metadata"]["labels"])
    assert pod["spec"]["terminationGracePeriodSeconds"] > SETTINGS.crawlers["default"].timeout


def test_the_rules_are_applied_and_name_no_site():
    assert parse_pod_arguments("apply").command == "apply" and CONNECTIONS.is_cluster
    assert not any(crawler.start_urls for crawler in SETTINGS.crawlers.values())


def test_fetchers_scale_by_allowed_leases_up_to_the_partition_count():
    scaling = OBJECTS["ScaledObject/fetcher"]["spec"]
    [trigger] = (trigger["metadata"] for trigger in scaling["triggers"])
    assert "replicas" not in OBJECTS[f"Deployment/{scaling['scaleTargetRef']['name']}"]["spec"]
    assert 1 <= scaling["minReplicaCount"] < scaling["maxReplicaCount"]
    assert scaling["maxReplicaCount"] <= CONNECTIONS.kafka.partitions
    assert trigger["query"] == "sum(crawlsight_leases_allowed)"
    assert int(trigger["threshold"]) * 2 == parse_pod_arguments("fetcher").threads
    [port] = OBJECTS["Service/prometheus"]["spec"]["ports"]
    expected_address = f"http://prometheus.{KUSTOMIZATION['namespace']}.svc:{port['port']}"
    assert trigger["serverAddress"] == expected_address
