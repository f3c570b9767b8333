"""Creates a sink from its name and its configuration table."""

from collections.abc import Callable
from functools import partial

import msgspec

from ..common.errors import UsageError
from ..common.settings.connections import ConnectionSettings
from .interface import Sink
from .registry import SINKS


def load_sink_factory(name: str, connections: ConnectionSettings) -> Callable[[str], Sink]:
    """Imports the sink and validates its settings. The returned function takes the store's id."""
    table_name = name if name in ConnectionSettings.__struct_fields__ else f"sinks.{name}"
    if name not in SINKS:
        installed_names = ", ".join(SINKS.list_names())
        raise UsageError(f"There is no sink named {name}. Installed sinks: {installed_names}")
    if name not in connections.sink_tables:
        raise UsageError(f"`run {name}` needs [{table_name}] in the configuration")
    sink_class = SINKS.load_entry(name)
    try:
        settings: object = msgspec.convert(connections.sink_tables[name], sink_class.settings_type)
    except msgspec.ValidationError as error:
        raise UsageError(f"[{table_name}]: {error}") from None
    return partial(sink_class, settings)
