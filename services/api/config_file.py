"""A configuration file that has been read once, so that a review and its confirmation agree."""

from pathlib import Path
from typing import NamedTuple

from ..common.settings.connections import ConnectionSettings
from ..common.settings.schema import Settings
from ..config import list_files, loader


class ConfigFile(NamedTuple):
    path: Path
    connections: ConnectionSettings
    # None if the default file does not exist.
    settings: Settings | None
    # The entries of its list files, as ApplyRequest.lists.
    lists_json: str


def load_config_file(path: Path | None) -> ConfigFile:
    """None means ./crawlsight.toml, which need not exist."""
    file_path = path or loader.DEFAULT_FILE
    list_resolver = list_files.FileListResolver(file_path.resolve().parent)
    connections, settings = loader.load_configuration(path, list_resolver=list_resolver)
    return ConfigFile(file_path, connections, settings, list_resolver.to_json())
