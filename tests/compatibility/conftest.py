import pytest

from crawlsight.common.backends.kafka.bus import KafkaBus
from crawlsight.common.bus.interface import Message
from crawlsight.common.bus.topics import Topic
from crawlsight.common.runtime.backend import Deployment
from crawlsight.config import loader

from . import scenario
from .keyspace import restore_keyspace
from .release_files import RELEASES_DIRECTORY, ReleaseFiles


@pytest.fixture(params=sorted(path.name for path in RELEASES_DIRECTORY.iterdir()))
def release(request):
    return ReleaseFiles(request.param)


@pytest.fixture
def restore(request, release):
    """restore(cli, "crawl" or "synthetic") returns the deployment and the release's recording."""

    def restore_state(cli, state_name):
        cli.env |= scenario.ENVIRONMENT
        cli.write_config(scenario.CONFIGURATION)
        connections, _ = loader.load_configuration(cli.working_directory / "crawlsight.toml")
        deployment = Deployment(cli.data_directory, connections)
        file_name = f"{state_name}-{'cluster' if connections.is_cluster else 'embedded'}"
        recording = release.read_json(file_name)
        if release.has_archive(file_name):
            release.extract_archive(file_name, cli.data_directory.path)
        if connections.is_cluster:
            restore_cluster(request.getfixturevalue("cluster"), deployment, recording)
        return deployment, recording

    return restore_state


def restore_cluster(cluster, deployment, recording):
    """A real cluster keeps its topics over an upgrade, and `apply` migrates its keyspace."""
    name = deployment.connections.name
    restore_keyspace(cluster, name, recording["table_statements"], recording["tables"])
    KafkaBus(name, deployment.connections.kafka, create=True).close()
    deployment.migrate_cluster()
    with deployment.open_backend() as backend:
        backend.bus.publish_messages(
            [
                Message(Topic(topic), partition, bytes.fromhex(body))
                for topic, partition, body in recording.get("messages", [])
            ]
        )
