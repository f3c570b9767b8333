"""Runs a task in a new interpreter that locks the data directory.

A fork would not do: the caller may have threads and open files, and may itself fork later.
The child reports an error as a line on its standard output, with exit status 1.
"""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from pkgutil import resolve_name

import msgspec

from ..common.errors import CrawlsightError, UnavailableError, format_error_message
from ..common.model.value import encode_json
from ..common.runtime.backend import Deployment
from ..common.settings.connections import ConnectionSettings
from ..common.system.data_directory import DataDirectory

# Entering it locks the data directory, or ends the task without an error if it is locked already.
DirectoryLock = AbstractContextManager[None]


class ChildProcess:
    def __init__(
        self, deployment: Deployment, task_path: str, *arguments: str, is_detached: bool = False
    ) -> None:
        """Calls the function at task_path with `deployment`, a DirectoryLock and `arguments`.

        With is_detached, the child does not receive Ctrl-C, and must exit when its standard input
        is closed, which happens in `close` or when this process dies.
        """
        directory = str(deployment.data_directory.path)
        connections = encode_json(deployment.connections)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, task_path, directory, connections, *arguments],
            stdin=subprocess.PIPE if is_detached else None,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=is_detached,
        )
        self._error_message: str | None = None

    def is_running(self) -> bool:
        """Raises CrawlsightError if the task failed."""
        exit_status = self._process.poll()
        if exit_status is None:
            return True
        self.close()
        if exit_status:
            raise CrawlsightError(
                self._error_message or f"A child process exited with status {exit_status}"
            )
        return False

    def close(self) -> None:
        """Waits until the child has exited."""
        if self._error_message is None:
            output, _ = self._process.communicate()
            self._error_message = output.strip()


class _AlreadyLockedError(Exception):
    pass


@contextmanager
def _hold_lock(data_directory: DataDirectory) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            stack.enter_context(data_directory.hold_lock())
        except UnavailableError:
            raise
        except CrawlsightError:
            raise _AlreadyLockedError from None
        yield


def main() -> int:
    task_path, directory, connections_json, *arguments = sys.argv[1:]
    data_directory = DataDirectory(Path(directory))
    connections = msgspec.json.decode(connections_json, type=ConnectionSettings)
    try:
        # If the directory is already locked, the process that holds the lock does the work.
        with suppress(KeyboardInterrupt, _AlreadyLockedError):
            run_task: Callable[..., None] = resolve_name(task_path)
            run_task(
                Deployment(data_directory, connections), _hold_lock(data_directory), *arguments
            )
    except Exception as error:
        print(format_error_message(error))
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
