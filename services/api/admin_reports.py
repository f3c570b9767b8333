"""The reports that need `admin`: those that carry a confirmation, and the rules in force."""

from typing import Any

from msgspec import Struct, to_builtins
from msgspec.structs import asdict

from ..admin.crawler_commands import get_crawlers_state
from ..admin.rule_versions import to_config_table
from ..reporter.diet.results import Finding
from ..reporter.projection.snapshot import ProjectionSnapshot
from ..reporter.reports.crawlers import RunParameters, RunRow, list_runs
from ..reporter.reports.definition import Report, StoreOpener, StoreReport
from ..reporter.reports.pagination import Page, build_page
from ..reporter.reports.parameters import Parameters
from ..reporter.reports.status import Status, get_status

_RUNS_PER_PAGE = 20


class CrawlersReport(Status):
    # Whether services are running.
    is_attended: bool
    runs: Page[RunRow]
    # Binds a crawler command to this state.
    confirmation: str


class DietReport(Struct):
    # Those with the most URLs come first. The safe ones are safe in combination.
    findings: list[Finding]
    # Binds apply_diet to these findings.
    confirmation: str


def get_crawlers_report(snapshot: ProjectionSnapshot, parameters: RunParameters) -> CrawlersReport:
    return CrawlersReport(
        **asdict(get_status(snapshot)),
        is_attended=snapshot.has_running_services,
        runs=build_page(list_runs(snapshot, parameters), _RUNS_PER_PAGE),
        confirmation=get_crawlers_state(snapshot).to_string(),
    )


def get_diet_report(
    snapshot: ProjectionSnapshot, _: Parameters, open_store: StoreOpener
) -> DietReport:
    # These import NumPy, which the other reports of this module do not need.
    from ..admin.diet_commands import get_diet_state
    from ..reporter.diet.report import list_findings

    if snapshot.has_secret_urls:
        # A finding's template and pattern quote paths in forms that UrlRedactor cannot match.
        snapshot.require_operator("see the diet of a crawl that has secret URLs")
    with open_store() as store:
        findings = list_findings(snapshot, store)
    return DietReport(findings, get_diet_state(snapshot, to_builtins(findings)).to_string())


def get_config_table(snapshot: ProjectionSnapshot, _: Parameters) -> dict[str, Any]:
    return to_config_table(snapshot.rules)


CRAWLERS = Report(
    description="show the status, with the history of runs",
    parameter_type=RunParameters,
    row_type=CrawlersReport,
    function=get_crawlers_report,
    template="crawlers.html",
    menu_label="Crawlers",
    has_command=False,
)
DIET = StoreReport(
    description="find what bloats the crawl, and the rules that drop it",
    parameter_type=Parameters,
    row_type=DietReport,
    function=get_diet_report,
    template="diet.html",
    menu_label="Diet",
    rows_field="findings",
)
CONFIG = Report(
    description="print the rules in force",
    parameter_type=Parameters,
    row_type=dict,
    function=get_config_table,
)
