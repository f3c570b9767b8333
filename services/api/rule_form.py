"""One crawler's editable settings: as the `rules` report, and as the fields of POST /rules."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import zip_longest
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from ..admin.remote_edits import EDITABLE_SETTINGS, LIST_SETTINGS, get_editable_values
from ..admin.result_types import SettingChange
from ..admin.rule_versions import list_console_edits
from ..common.settings.schema import DEFAULT_CRAWLER, EMPTY_RULES, Rules, ScheduleWindow
from ..config.merge import MergeConflictError, merge_edits
from ..config.units import format_duration
from ..reporter.projection.snapshot import ProjectionSnapshot
from ..reporter.reports.definition import Report
from ..reporter.reports.filters import require_known
from ..reporter.reports.parameters import Parameters

FormValues = dict[str, Any]

# Each of these fields is repeated, once for each row of the schedule.
_SCHEDULE_FIELDS = ("day", "start", "end", "duration", "action")
SETTING_FIELDS = {*EDITABLE_SETTINGS, *_SCHEDULE_FIELDS} - {"schedule"}


class RuleFormParameters(Parameters, kw_only=True):
    # The default is the first crawler that has a scope.
    crawler: str = ""


class RuleForm(Struct):
    crawler: str
    crawlers: list[str]
    version: int
    can_roll_back: bool
    # Edits from the console that the configuration file lacks.
    beyond_the_file: list[SettingChange]
    values: FormValues


def get_rule_form(snapshot: ProjectionSnapshot, parameters: RuleFormParameters) -> RuleForm:
    active_names = (crawler.name for crawler in snapshot.policy.active_crawlers)
    crawler_name = parameters.crawler or next(active_names, DEFAULT_CRAWLER)
    require_known("crawler", [crawler_name], list(snapshot.rules.settings.crawlers))
    return build_form(snapshot.rules, crawler_name)


def build_form(rules: Rules, crawler_name: str) -> RuleForm:
    return RuleForm(
        crawler=crawler_name,
        crawlers=list(rules.settings.crawlers),
        version=rules.version,
        can_roll_back=bool(rules.previous),
        beyond_the_file=list_console_edits(rules),
        values=get_form_values(rules, crawler_name),
    )


def get_form_values(rules: Rules, crawler_name: str) -> FormValues:
    """A crawler that was removed during the edit has the default values."""
    if crawler_name not in rules.settings.crawlers:
        rules, crawler_name = EMPTY_RULES, DEFAULT_CRAWLER
    values = get_editable_values(rules, crawler_name)
    return values | {"schedule": [_format_window(window) for window in values["schedule"]]}


def _format_window(window: ScheduleWindow) -> dict[str, str]:
    duration = format_duration(window.duration) if window.duration else ""
    row = asdict(window) | {"duration": duration}
    return {field: value for field, value in row.items() if value}


def rebase_values(submitted: FormValues, base: FormValues, current: FormValues) -> FormValues:
    """Merges the edit from base to current into submitted. On a conflict, submitted wins."""
    values = dict(submitted)
    for name in submitted:
        with suppress(MergeConflictError):
            values[name] = merge_edits(base[name], current[name], submitted[name])
    return values


def parse_form_values(pairs: Sequence[tuple[str, str]]) -> FormValues:
    """A setting without a field keeps its value. A schedule's blank rows are dropped."""
    values: FormValues = {}
    for name, value in pairs:
        if name in LIST_SETTINGS:
            values.setdefault(name, []).extend(value.splitlines())
        elif name in ("mode", "time_zone"):
            values[name] = value
    columns = [
        [value.strip() for name, value in pairs if name == field] for field in _SCHEDULE_FIELDS
    ]
    if any(columns):
        # The last column, `action`, is a menu that has a value even in a blank row.
        rows = (row for row in zip_longest(*columns, fillvalue="") if any(row[:-1]))
        values["schedule"] = [
            {field: value for field, value in zip(_SCHEDULE_FIELDS, row, strict=True) if value}
            for row in rows
        ]
    return values


def encode_form_values(values: FormValues) -> dict[str, Any]:
    """The inverse of parse_form_values. A list in the result stands for a repeated field."""
    require_known("setting", values, EDITABLE_SETTINGS)
    fields: dict[str, Any] = {}
    for name, value in values.items():
        if name == "schedule":
            # One blank row clears the schedule.
            rows = value or [{}]
            fields |= {field: [row.get(field, "") for row in rows] for field in _SCHEDULE_FIELDS}
        else:
            fields[name] = "\n".join(value) if isinstance(value, list) else value
    return fields


RULE_FORM = Report(
    description="show one crawler's editable settings",
    parameter_type=RuleFormParameters,
    row_type=RuleForm,
    function=get_rule_form,
    template="rules.html",
    menu_label="Rules",
    has_command=False,
)
