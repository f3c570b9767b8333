"""Checks that the manual matches the code."""

import re
import shlex
from pathlib import Path

import pytest
from msgspec import structs

from crawlsight.cli import arguments, command_table
from crawlsight.common.model.reasons import REASONS
from crawlsight.common.settings import connections, schema
from crawlsight.config import list_files, loader
from crawlsight.config.units import parse_duration, parse_size
from crawlsight.console.command_routes import COMMAND_ROUTES
from crawlsight.console.report_routes import list_report_endpoints
from crawlsight.reporter.reports.explanation_templates import REASON_EXPLANATIONS
from crawlsight.reporter.reports.url_rows import UrlRow

ROOT = Path(__file__).parents[3]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SOURCE = "".join(file.read_text() for file in ROOT.glob("services/**/*.py"))
[COMMANDS] = (action.choices for action in arguments.build_parser()._subparsers._group_actions)
OPTIONS = {option for parser in COMMANDS.values() for option in parser._option_string_actions}
# Maps a page of the manual to the classes of the configuration tables that it documents.
SECTIONS_BY_PAGE = {
    "configuration": [
        schema.CrawlerSettings,
        schema.SharedSettings,
        schema.Collection,
        schema.Credential,
        schema.ScheduleWindow,
        schema.HostLoad,
        schema.ExtractionRule,
        list_files._FileReference,
        connections.ConnectionSettings,
        connections.KafkaSettings,
        connections.CassandraSettings,
    ],
    "operations": [connections.AccessSettings],
    "opensearch": [connections.OpenSearchSettings],
}


def read_manual_page(name):
    return (ROOT / f"docs/{name}.md").read_text()


def find_code_names(text, name_pattern=r"[\w-]+"):
    """Returns the matches of `name_pattern` in the code spans of the Markdown `text`."""
    code_spans = re.findall(r"`+[^`]+`+", text)
    return set(re.findall(name_pattern, " ".join(code_spans)))


def find_table_rows(heading, text):
    """Returns the rows, as lists of cells, of every table whose header starts with `heading`."""
    tables = re.findall(rf"^\| {heading}.*\n.*\n((?:\|.*\n)+)", text, re.MULTILINE)
    assert tables
    return [row.split("|")[1:-1] for table in tables for row in table.splitlines()]


def find_column_names(index, heading, text):
    return find_code_names("".join(row[index] for row in find_table_rows(heading, text)))


def list_anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def list_subclasses(base):
    return {
        section for child in base.__subclasses__() for section in (child, *list_subclasses(child))
    }


def test_every_setting_is_documented():
    listed_sections = {section for sections in SECTIONS_BY_PAGE.values() for section in sections}
    # A base class, and the stored forms of a configuration file.
    assert list_subclasses(schema.SettingsSection) - listed_sections == {
        schema.WeeklyPeriod,
        schema.Settings,
        schema.Rules,
    }
    for page, sections in SECTIONS_BY_PAGE.items():
        names = {name for section in sections for name in section.__struct_fields__}
        assert names - find_code_names(read_manual_page(page)) == set(), page


@pytest.mark.parametrize("page", SECTIONS_BY_PAGE)
def test_each_documented_setting_exists_and_has_that_default(page):
    sections = [*SECTIONS_BY_PAGE["configuration"], *SECTIONS_BY_PAGE[page]]
    fields = [field for section in sections for field in structs.fields(section)]
    tables = {"kafka", "cassandra", "NAME"}
    assert find_column_names(0, "Setting", read_manual_page(page)) - tables <= {
        field.name for field in fields
    }

    for names, defaults, _ in find_table_rows(r"Setting \| Default", read_manual_page(page)):
        documented_defaults = [default.strip(' `"') for default in defaults.split(", ")]
        for name, text in zip(re.findall(r"(\w+)\]*`", names), documented_defaults, strict=False):
            if re.fullmatch(r"\d[\w,]*|true|false", text) and name != "replication_factor":
                actual_defaults = {field.default for field in fields if field.name == name}
                assert parse_default(text) in actual_defaults, name


def parse_default(text):
    if text in ("true", "false"):
        return text == "true"
    return (parse_size if text.endswith("B") else parse_duration)(text.replace(",", ""))


def test_the_reasons_are_those_documented_and_each_has_an_explanation():
    unknown_url_reasons = {"blocked_parent", "not_linked"}
    assert (
        find_column_names(1, "Status", read_manual_page("diagnostics"))
        == REASONS.keys() | unknown_url_reasons
    )
    assert REASONS.keys() <= REASON_EXPLANATIONS.keys()


def test_every_field_of_a_record_is_documented():
    assert {*UrlRow.__struct_fields__} <= find_column_names(
        0, "Field", read_manual_page("diagnostics")
    )


def test_the_commands_and_options_are_those_documented():
    documented_names = find_code_names(read_manual_page("commands"))
    assert {*COMMANDS, *OPTIONS} - documented_names == {"-h", "--help"}
    assert {name for name in documented_names if name.startswith("--")} <= OPTIONS
    assert all(callable(command_table.load_command(command)) for command in COMMANDS)


def test_every_route_is_documented():
    report_paths = (endpoint.path for endpoint in list_report_endpoints(None))
    paths = {*report_paths, *COMMAND_ROUTES} - {"/export/{kind}"}
    assert paths - find_code_names(read_manual_page("console"), r"/[\w/]*") == set()


def test_the_metrics_and_log_events_are_those_documented():
    metrics = set(re.findall(r'"(crawlsight_\w+)"(?!:)', SOURCE))
    assert find_column_names(0, "Metric", read_manual_page("monitoring")) == metrics
    events = set(re.findall(r'(?:"event": |_fields\()"(\w+)"', SOURCE))
    assert find_column_names(0, "`event`", read_manual_page("monitoring")) == events


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_examples_and_commands_are_valid(page):
    text = page.read_text()
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in list_anchors(target), f"{name}#{anchor}"
    make_targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    documented_targets = re.findall(r"(?:`|^)make ([a-z-]+)(?=`|$| [A-Z])", text, re.MULTILINE)
    assert set(documented_targets) <= set(make_targets)
    assert set(re.findall(r"`crawlsight ([a-z-]+)", text)) <= COMMANDS.keys()
    for example in re.findall(r"```toml\n(.*?)```", text, re.DOTALL):
        assert loader.parse_configuration(example, ROOT, list_files.omit_list_files).settings
    command_pattern = r"^(?:\.venv/bin/)?crawlsight (.+?)(?: +[#&|>].*)?$"
    for command in re.findall(command_pattern, text, re.MULTILINE):
        assert arguments.parse_arguments(shlex.split(command)).command
