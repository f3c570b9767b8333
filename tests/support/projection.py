"""A projection that is written directly from records, without a crawl."""

from crawlsight.admin import rule_versions
from crawlsight.common.model.attempt import Attempt
from crawlsight.common.model.document_metadata import DocumentMetadata
from crawlsight.common.model.reasons import REASONS
from crawlsight.common.model.record import UrlRecord
from crawlsight.common.policy.crawl_policy import CrawlPolicy
from crawlsight.common.system.data_directory import DataDirectory
from crawlsight.config import loader
from crawlsight.reporter.projection.record_writer import RecordWriter
from crawlsight.reporter.projection.snapshot import ProjectionSnapshot
from crawlsight.reporter.projection.tables import ProjectionTables


def create_record(url, reason="indexed", version=1, size=100, **metadata):
    record = UrlRecord(url=url, version=version, status=REASONS[reason].status, reason=reason)
    if record.status == "crawled":
        record.indexed, record.attempts = reason == "indexed", [Attempt(at=1e9, http_status=200)]
        record.metadata = DocumentMetadata(
            document_key=url, content_type="text/html", size=size, **metadata
        )
    return record


def create_snapshot(path, batches, toml=""):
    data_directory = DataDirectory(path)
    data_directory.reports_directory.mkdir(parents=True)
    tables = ProjectionTables(data_directory.reports_directory)
    rules = rule_versions.propose_rules(None, loader.parse_configuration(toml, path).settings)
    tables.create_schema()
    tables.set_properties(rules=rules, is_built=True)
    for batch in batches:
        RecordWriter(tables).write_records(batch, CrawlPolicy(rules))
    tables.close()
    return ProjectionSnapshot(data_directory)
