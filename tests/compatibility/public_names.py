"""Lists the names on which users' scripts, files and dashboards depend.

The release's interpreter and the tests both run this module, each with its own `crawlsight`.
"""

import ast
import re
from pathlib import Path

from msgspec import inspect

import crawlsight
from crawlsight.cli import arguments
from crawlsight.common.bus.routing import EVENT_TOPICS
from crawlsight.common.model.reasons import REASONS
from crawlsight.common.model.value import get_record_name
from crawlsight.common.settings.connections import ConnectionSettings
from crawlsight.common.settings.schema import Settings

METRIC_FACTORIES = ("create_counter", "create_gauge", "create_histogram")


def collect_public_names():
    source_files = Path(crawlsight.__file__).parent.rglob("*.py")
    source = "\n".join(path.read_text() for path in source_files)
    names = {
        "commands": list_commands(),
        "settings": [
            name
            for root_type in (Settings, ConnectionSettings)
            for name in list_settings(inspect.type_info(root_type), "")
        ],
        "metrics": re.findall(r'"(crawlsight_\w+)"(?!:)', source),
        "metric_labels": list_metric_labels(source),
        "log_events": re.findall(r'(?:"event": |_fields\()"(\w+)"', source),
        "environment_variables": re.findall(r'"(CRAWLSIGHT_\w+)"', source),
        "reasons": [f"{info.status} {reason}" for reason, info in REASONS.items()],
        "topics": [
            f"{topic} {get_record_name(event_type)}" for event_type, topic in EVENT_TOPICS.items()
        ],
    }
    return {category: sorted(set(found_names)) for category, found_names in names.items()}


def list_commands():
    """Yields "command", "command --option" and "command --option choice"."""
    [subcommands] = arguments.build_parser()._subparsers._group_actions
    for command, parser in subcommands.choices.items():
        yield command
        for action in parser._actions:
            for option in action.option_strings or ["ARGUMENT"]:
                yield f"{command} {option}"
                yield from (f"{command} {option} {choice}" for choice in action.choices or ())


def list_settings(type_info, path):
    """Yields "table.key", and "table.key=choice" for a setting with fixed choices."""
    match type_info:
        case inspect.StructType(fields=fields):
            for field in fields:
                field_path = f"{path}.{field.encode_name}".lstrip(".")
                yield field_path
                yield from list_settings(field.type, field_path)
        case inspect.LiteralType(values=choices):
            yield from (f"{path}={choice}" for choice in choices)
        case inspect.UnionType(types=members):
            for member in members:
                yield from list_settings(member, path)
        case (
            inspect.ListType(item_type=inner)
            | inspect.DictType(value_type=inner)
            | inspect.Metadata(type=inner)
        ):
            yield from list_settings(inner, path)


def list_metric_labels(source):
    """Yields "metric label" from each call such as counter(name, description, *labels)."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") in METRIC_FACTORIES:
            name, _, *labels = node.args
            if isinstance(name, ast.Constant):
                constants = [label for label in labels if isinstance(label, ast.Constant)]
                yield from (f"{name.value} {label.value}" for label in constants)
