"""Checks the diet's findings on a finished crawl of a real documentation site."""

from contextlib import closing

from crawlsight.common.policy.crawl_policy import CrawlPolicy
from crawlsight.common.settings.schema import Rules
from crawlsight.config.diet_settings import add_findings
from crawlsight.reporter.projection.snapshot import ProjectionSnapshot


def assert_no_content_is_lost(cli):
    """Every indexed page that a safe rule drops has an exact duplicate that is retained."""
    findings = cli.get_json_rows("diet")
    assert all(finding["orphaned"] == 0 for finding in findings if finding["safe"])
    assert cli.get_json_rows("stranded") == []
    assert cli.get_json_row("status")["runaway"] == []
    with closing(ProjectionSnapshot(cli.data_directory)) as snapshot:
        settings = add_findings(snapshot.rules.settings, findings)
        rules = Rules(version=1, settings=settings, added_urls=snapshot.rules.added_urls)
        batches = snapshot.tables.scan_records()
        records = [record for batch in batches for record in batch if record.metadata]
    policy = CrawlPolicy(rules)
    retained = {
        record.metadata.fingerprint
        for record in records
        if policy.rewrite_url(record.url) == record.url
        and not policy.check_admission(record.url, 0)[1]
    }
    assert len(retained) > 500
    indexed = [record for record in records if record.indexed]
    assert [record.url for record in indexed if record.metadata.fingerprint not in retained] == []
    return findings
