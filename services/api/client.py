"""The Python interface to a crawl, which the command line and the console also use."""

from collections.abc import Callable, Generator, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Self

import msgspec

from ..common.errors import UsageError
from ..common.runtime.backend import Deployment
from ..common.system.data_directory import DataDirectory
from .command_methods import CommandMethods
from .export_methods import ExportMethods
from .local_context import LocalContext
from .local_transport import LocalTransport
from .report_methods import ReportMethods
from .result_types import BackupResult, GsaImportResult, RestoreResult

if TYPE_CHECKING:
    from . import types

DEFAULT_DATA_DIRECTORY = Path("crawlsight-data")


class Client(ReportMethods, ExportMethods, CommandMethods):
    """Reads and controls the crawl in a data directory, or the one behind a console.

    A local Client has an operator's rights. One with `server` has the rights of its token.
    The methods in this module have no route, and need a local Client unless they say otherwise.
    """

    def __init__(
        self,
        data_directory: str | PathLike[str] = DEFAULT_DATA_DIRECTORY,
        *,
        config: str | PathLike[str] | None = None,
        server: str | None = None,
        token: str | None = None,
        on_notice: Callable[[str], None] = lambda _: None,
    ) -> None:
        """With `server`, data_directory is not used, and `token` defaults to $CRAWLSIGHT_TOKEN.

        `config` defaults to ./crawlsight.toml. on_notice gets the progress of a report rebuild.
        """
        self._config_path = None if config is None else Path(config)
        if server:
            from .http_transport import HttpTransport

            self._transport = HttpTransport(server, token)
        else:
            directory = DataDirectory(Path(data_directory))
            self._transport = LocalTransport(LocalContext(directory, self._config_path, on_notice))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes the connection to a cluster. A later call of a method opens a new one."""
        self._transport.close()

    def require_local(self, action: str) -> None:
        """Raises UsageError for a Client that has a server. `action` starts its message."""
        self._get_local_transport(action)

    def _get_local_transport(self, action: str) -> LocalTransport:
        if not isinstance(self._transport, LocalTransport):
            raise UsageError(f"{action}, so it cannot use --server")
        return self._transport

    def run_with_reports[T](self, action: Callable[[], T]) -> T:
        """Runs `action` once, and repairs missing or damaged reports before and after it.

        It is for code that reads the data directory itself. The other methods do this already.
        """
        context = self._get_local_transport("run_with_reports repairs local files").context
        return context.run_action(action, is_repeatable=False)

    def save_diet_findings(self, findings: Sequence[types.Finding]) -> Path | None:
        """Adds the findings to the stored rules and to the configuration file.

        Returns the file's path, or None if the stored rules come from no file in this directory.
        """
        from ..admin.diet_commands import apply_findings_with_file
        from ..config.loader import DEFAULT_FILE

        transport = self._get_local_transport("save_diet_findings writes the configuration file")
        path = self._config_path or DEFAULT_FILE
        coordinator = transport.commands.create_coordinator()
        is_in_file = transport.context.run_action(
            lambda: apply_findings_with_file(coordinator, msgspec.to_builtins(findings), path),
            is_repeatable=False,
        )
        return path if is_in_file else None

    def _load_deployment(self, command: str) -> Deployment:
        return self._get_local_transport(f"`{command}` has no route").context.load_deployment()

    def list_dead_letters(self) -> Generator[types.DeadLetterRow]:
        from ..admin.dead_letter_queue import list_dead_letters

        with self._load_deployment("dead-letters").open_backend() as backend:
            yield from list_dead_letters(backend.bus)

    def replay_dead_letters(self) -> types.DeadLetterReplayResult:
        from ..admin.dead_letter_queue import replay_dead_letters

        with self._load_deployment("dead-letters").open_backend() as backend:
            return replay_dead_letters(backend.bus)

    def discard_dead_letters(self) -> types.DeadLetterDiscardResult:
        from ..admin.dead_letter_queue import discard_dead_letters

        with self._load_deployment("dead-letters").open_backend() as backend:
            return discard_dead_letters(backend.bus)

    def create_backup(self, file: str | PathLike[str]) -> BackupResult:
        from ..maintenance.backup import create_backup

        path = Path(file)
        create_backup(self._load_embedded_deployment("backup").data_directory, path)
        return BackupResult(str(path), path.stat().st_size)

    def restore_backup(self, file: str | PathLike[str]) -> RestoreResult:
        from ..launcher.report_repair import rebuild_if_needed
        from ..maintenance.backup import restore_backup

        deployment = self._load_embedded_deployment("restore")
        replaced_path = restore_backup(deployment.data_directory, Path(file))
        rebuild_if_needed(deployment, self._get_local_transport("restore").context.on_notice)
        return RestoreResult(str(Path(file)), str(replaced_path) if replaced_path else None)

    def _load_embedded_deployment(self, command: str) -> Deployment:
        deployment = self._load_deployment(command)
        if deployment.connections.is_cluster:
            raise UsageError(
                f"`{command}` is for the embedded store. For Kafka and Cassandra, "
                'see "Backup and restore" in docs/operations.md.'
            )
        return deployment

    def import_gsa_export(self, file: str | PathLike[str]) -> GsaImportResult:
        """Translates an appliance's export. It uses neither the data directory nor the server."""
        from ..config.gsa_import import import_export

        return msgspec.convert(msgspec.to_builtins(import_export(Path(file))), GsaImportResult)
