import shutil
from contextlib import closing
from unittest.mock import Mock

import pytest

from crawlsight.common.errors import CrawlsightError
from crawlsight.common.runtime.backend import Deployment
from crawlsight.common.settings.connections import ConnectionSettings
from crawlsight.launcher.report_repair import run_with_reports
from crawlsight.reporter.projection import integrity
from crawlsight.reporter.projection.snapshot import ProjectionSnapshot
from tests.support.site import build_page


@pytest.fixture
def data_directory(cli, serve_site):
    cli.crawl_site(serve_site({"/": build_page("front")}))
    return cli.data_directory


def run_action(action, data_directory, notices, *, is_repeatable=True):
    return run_with_reports(
        action,
        data_directory,
        lambda: Deployment(data_directory, ConnectionSettings()),
        is_repeatable=is_repeatable,
        on_notice=notices.append,
    )


def test_intact_reports_are_opened_once_and_need_no_configuration(data_directory, monkeypatch):
    open_tables = Mock(wraps=integrity.ProjectionTables)
    monkeypatch.setattr(integrity, "ProjectionTables", open_tables)
    load_deployment, on_notice = Mock(), Mock()
    result = run_with_reports(
        lambda: 42, data_directory, load_deployment, is_repeatable=False, on_notice=on_notice
    )
    assert result == 42
    assert (open_tables.call_count, load_deployment.call_count, on_notice.call_count) == (1, 0, 0)


def test_missing_reports_are_rebuilt_before_the_action(data_directory):
    def count_urls():
        with closing(ProjectionSnapshot(data_directory)) as snapshot:
            return snapshot.execute_query("SELECT count(*) FROM urls").fetchone()[0]

    shutil.rmtree(data_directory.reports_directory)
    notices = []
    assert run_action(count_urls, data_directory, notices) == 1
    assert notices[0] == "Rebuilding the reports from the store, because they are missing."


def test_action_that_meets_damage_is_repeated_only_if_that_is_permitted(data_directory):
    def fail_on_odd_calls():
        if action.call_count % 2:
            integrity.mark_damaged(data_directory.reports_directory)
            raise ValueError("invalid record")
        return "done"

    action = Mock(side_effect=fail_on_odd_calls)
    assert run_action(action, data_directory, []) == "done"
    with pytest.raises(CrawlsightError, match="run the command again"):
        run_action(action, data_directory, [], is_repeatable=False)
    assert action.call_count == 3
