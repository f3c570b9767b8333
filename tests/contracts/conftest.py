import uuid
from contextlib import ExitStack, closing

import pytest

from crawlsight.common.backends.kafka.bus import KafkaBus
from crawlsight.common.backends.sqlite.bus import SCHEMA, SqliteBus
from crawlsight.common.settings.connections import KafkaSettings
from crawlsight.common.system.database import Database


@pytest.fixture(params=["sqlite", "kafka"])
def open_bus(request, tmp_path):
    """Each call opens another connection to the same bus, which starts empty."""
    name = f"bus_{uuid.uuid4().hex[:10]}"
    with ExitStack() as stack:

        def open_connection(assignment=None):
            if request.param == "kafka":
                servers = [request.getfixturevalue("cluster").kafka_address]
                settings = KafkaSettings(bootstrap_servers=servers, partitions=4)
                return stack.enter_context(closing(KafkaBus(name, settings, create=True)))
            database = Database(tmp_path / "bus.db")
            database.create_schema(SCHEMA, 1)
            return stack.enter_context(closing(SqliteBus(database, assignment)))

        yield open_connection
