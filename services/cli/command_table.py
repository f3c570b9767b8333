"""The commands that have a function of their own. Any other report is run by reports.run_report."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

from ..api import Client
from . import command_options as options

CommandFunction = Callable[[Namespace, Client], object]


class Command(NamedTuple):
    # "module:function" in this package. Only the module of the command that runs is imported.
    function_path: str
    # Empty for a report's command, which has the report's description and options.
    description: str = ""
    add_options: Callable[[ArgumentParser], None] = lambda _: None
    # False for a command that works on this machine's services or files.
    allows_server: bool = True


COMMANDS = {
    "crawl": Command(
        "crawl:run_crawl",
        "crawl to the end, or resume an unfinished crawl",
        options.add_crawl_options,
        allows_server=False,
    ),
    "serve": Command(
        "serve:serve_crawl",
        "run all services and the console, by each crawler's mode and schedule",
        options.add_serve_options,
        allows_server=False,
    ),
    "console": Command(
        "service_commands:serve_console",
        "serve the console and the API over the stored data",
        options.add_console_options,
        allows_server=False,
    ),
    "run": Command(
        "service_commands:run_single_service",
        "run one instance of one service, on Kafka and Cassandra",
        options.add_run_options,
        allows_server=False,
    ),
    "why": Command("reports:explain_url", add_options=options.add_why_options),
    "document": Command("reports:print_document"),
    "config": Command("reports:print_config"),
    "diet": Command("diet:run_diet", add_options=options.add_diet_options),
    "whatif": Command("diet:simulate_rules"),
    "schedule": Command("control_commands:run_schedule", add_options=options.add_schedule_options),
    "removals": Command("control_commands:run_removals", add_options=options.add_removals_options),
    "export": Command(
        "export:export_files",
        "write documents, records, a report, sitemaps or cached copies to files",
        options.add_export_options,
    ),
    "apply": Command(
        "rule_changes:apply_rules",
        "validate the configuration and put its rules in force",
        options.add_apply_options,
    ),
    "start": Command(
        "control_commands:start_crawlers", "start some crawlers, or all", options.add_start_options
    ),
    "pause": Command(
        "control_commands:pause_crawlers",
        "pause some crawlers, or all, or one prefix",
        options.add_pause_options,
    ),
    "resume": Command(
        "control_commands:resume_crawlers",
        "resume paused crawlers, or a paused prefix",
        options.add_pause_options,
    ),
    "stop": Command(
        "control_commands:stop_crawlers",
        "stop some crawlers, or all; they start over when started",
        options.add_crawler_names,
    ),
    "recrawl": Command(
        "control_commands:recrawl_urls",
        "fetch URLs now, before all others",
        options.add_recrawl_options,
    ),
    "purge": Command(
        "control_commands:purge_prefix",
        "delete the records and all stored content under a prefix",
        options.add_purge_options,
    ),
    "feed": Command(
        "feeds:submit_feed",
        "submit an XML feed, and return when it is searchable",
        options.add_file_argument,
    ),
    "import-gsa": Command(
        "maintenance_commands:import_gsa_export",
        "print the configuration that matches an appliance's export",
        options.add_file_argument,
        allows_server=False,
    ),
    "backup": Command(
        "maintenance_commands:create_backup",
        "copy the embedded store to one file, also during a crawl",
        options.add_file_argument,
        allows_server=False,
    ),
    "restore": Command(
        "maintenance_commands:restore_backup",
        "replace the embedded store with a backup",
        options.add_file_argument,
        allows_server=False,
    ),
    "dead-letters": Command(
        "maintenance_commands:run_dead_letters",
        "list the events that could not be decoded or executed",
        options.add_dead_letter_options,
        allows_server=False,
    ),
}
_REPORT_COMMAND = Command("reports:run_report")


def get_command(name: str) -> Command:
    return COMMANDS.get(name, _REPORT_COMMAND)


def load_command(name: str) -> CommandFunction:
    module_name, _, function_name = get_command(name).function_path.partition(":")
    function: CommandFunction = getattr(
        import_module(f".{module_name}", __package__), function_name
    )
    return function
