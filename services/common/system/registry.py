"""A lazy table of named implementations, which other distributions extend through entry points."""

from collections.abc import Mapping
from functools import cached_property
from importlib import import_module
from typing import cast


class Registry[T]:
    """Imports an entry only when it is loaded. A built-in name hides an entry point of that name.

    Loading a built-in entry never scans the installed distributions, which would add tens of
    milliseconds to the start-up of every command.
    """

    def __init__(
        self, entry_point_group: str, builtin_paths: Mapping[str, str], package: str | None = None
    ) -> None:
        """`builtin_paths` maps names to "module:attribute". ".module" is relative to `package`."""
        self._entry_point_group = entry_point_group
        self._builtin_paths = builtin_paths
        self._package = package
        self._loaded_entries: dict[str, T] = {}

    @property
    def builtin_names(self) -> list[str]:
        return list(self._builtin_paths)

    @cached_property
    def _plugin_paths(self) -> dict[str, str]:
        from importlib.metadata import entry_points

        return {
            entry_point.name: f"{entry_point.module}:{entry_point.attr or ''}"
            for entry_point in entry_points(group=self._entry_point_group)
            if entry_point.name not in self._builtin_paths
        }

    def list_plugin_names(self) -> list[str]:
        """Scans the installed distributions on the first call, and imports none of them."""
        return sorted(self._plugin_paths)

    def list_names(self) -> list[str]:
        """Returns the built-in names in their declared order, then the plug-ins' names."""
        return self.builtin_names + self.list_plugin_names()

    def __contains__(self, name: object) -> bool:
        return name in self._builtin_paths or name in self._plugin_paths

    def load_entry(self, name: str) -> T:
        """Imports the entry on the first call. Raises KeyError if `name` is not registered."""
        if name not in self._loaded_entries:
            path = self._builtin_paths.get(name) or self._plugin_paths[name]
            self._loaded_entries[name] = cast(T, self._import_object(path))
        return self._loaded_entries[name]

    def _import_object(self, path: str) -> object:
        module_name, _, attribute_path = path.partition(":")
        target: object = import_module(module_name, self._package)
        for attribute_name in filter(None, attribute_path.split(".")):
            target = getattr(target, attribute_name)
        return target
