import os
import shutil
import tempfile
import uuid
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support import servers
from tests.support.cli import Cli
from tests.support.prerequisites import require_programs
from tests.support.site import Site

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

SERVER_DIRECTORY_VARIABLE = "CRAWLSIGHT_TEST_SERVERS"
SLOWEST_TEST_FILES = ("test_real_sites.py", "test_packaging.py", "test_first_crawl.py")


def pytest_configure(config):
    """The main process owns the servers' directory. pytest-xdist workers inherit its path."""
    if not hasattr(config, "workerinput"):
        directory = Path(tempfile.mkdtemp(prefix="crawlsight-servers-")).resolve()
        os.environ[SERVER_DIRECTORY_VARIABLE] = str(directory)
        # Cleanups run in reverse order.
        config.add_cleanup(lambda: shutil.rmtree(directory))
        config.add_cleanup(lambda: servers.kill_servers(directory))


@pytest.fixture(scope="session")
def cluster():
    """Real Kafka and Cassandra, on free ports so that they do not conflict with `make cluster`."""
    require_programs("java", "mvn")
    return servers.start_shared_cluster(Path(os.environ[SERVER_DIRECTORY_VARIABLE]))


@pytest.fixture(scope="session")
def opensearch():
    """The URL of a real OpenSearch node."""
    require_programs("java", "mvn")
    return servers.start_shared_opensearch(Path(os.environ[SERVER_DIRECTORY_VARIABLE]))


@pytest.fixture
def serve_site():
    """Starts a `Site` with the given arguments, and closes it after the test."""
    sites = []

    def start_site(*args, **options):
        sites.append(Site(*args, **options))
        return sites[-1]

    yield start_site
    for site in sites:
        site.close()


@pytest.fixture
def cli(tmp_path):
    """Runs `crawlsight` on the embedded back end."""
    runner = Cli(tmp_path / "embedded")
    yield runner
    runner.close()


@pytest.fixture
def cluster_cli(tmp_path, cluster):
    """Runs `crawlsight` on Kafka and Cassandra, with its own topics and keyspace."""
    name = f"test_{uuid.uuid4().hex[:10]}"
    runner = Cli(tmp_path / "cluster", f'name = "{name}"', cluster.connection_toml)
    runner.name = name
    yield runner
    runner.close()
    # Each table uses heap on the node, and slows the creation of later tables.
    with cluster.create_cassandra_client() as cassandra:
        cassandra.connect().execute(f"DROP KEYSPACE IF EXISTS {name}", timeout=120)


@pytest.fixture(params=["cli", "cluster_cli"], ids=["embedded", "cluster"])
def any_cli(request):
    return request.getfixturevalue(request.param)


def pytest_collection_modifyitems(items):
    """Workers take whole files in this order, so the slowest files must start first."""
    items.sort(key=lambda item: item.path.name not in SLOWEST_TEST_FILES)
