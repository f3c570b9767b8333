"""The JSON that the projection stores for a record."""

from contextlib import closing

import pytest

from crawlsight.common.model.attempt import Attempt
from crawlsight.common.model.record import decode_record
from crawlsight.common.model.value import encode_json
from crawlsight.common.policy.crawl_policy import CrawlPolicy
from crawlsight.common.settings.schema import EMPTY_RULES
from crawlsight.reporter.projection.record_writer import RecordWriter
from crawlsight.reporter.projection.tables import ProjectionTables
from tests.support.projection import create_record

URL = "http://example.test/page"


@pytest.fixture
def write_and_read_json(tmp_path):
    with closing(ProjectionTables(tmp_path)) as tables:
        tables.create_schema()

        def write_records(records, encoded_records):
            policy = CrawlPolicy(EMPTY_RULES)
            RecordWriter(tables).write_records(records, policy, encoded_records=encoded_records)
            with tables.database.borrow_connection() as db:
                [(record_json,)] = db.execute("SELECT record FROM urls")
            return record_json

        yield write_records


def test_the_json_of_the_latest_version_is_stored_without_encoding_it_again(write_and_read_json):
    records = [create_record(URL, version=version) for version in (2, 3, 1)]
    # Encoding the record again would drop the trailing space.
    encoded_records = [f"{encode_json(record)} " for record in records]
    assert write_and_read_json(records, encoded_records) == encoded_records[1]


@pytest.mark.parametrize("denial_source", ["attempt", "other row"])
def test_the_given_json_of_a_withheld_record_is_not_stored(write_and_read_json, denial_source):
    record = create_record(URL, title="salaries")
    if denial_source == "attempt":
        record.attempts.append(Attempt(at=2e9, reason="auth_required", http_status=401))
    record_json = encode_json(record)
    # withhold_unflagged_records sets this flag after the JSON has been decoded.
    record.withheld = denial_source == "other row"

    stored_json = write_and_read_json([record], [record_json])
    assert "salaries" in record_json and "salaries" not in stored_json
    assert decode_record(stored_json).withheld
