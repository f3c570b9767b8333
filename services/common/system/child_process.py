"""Runs a module as a child process that communicates with its parent through a pipe."""

import resource
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection

from ..errors import UnavailableError


class ChildProcess:
    """Starts on first use, and exits when its pipe closes.

    It has its own process group, so Ctrl-C and a kill of the parent's group do not reach it.
    Either would count as a failure of the current document, and prevent the child's cleanup.
    """

    def __init__(self, module: str, *inherited_fds: int) -> None:
        self._module = module
        self._inherited_fds = inherited_fds
        self.process: subprocess.Popen[bytes] | None = None

    def get_connection(self) -> Connection:
        """Returns once the child is ready, so that any later failure is caused by the request."""
        if self.process and self.process.poll() is None:
            return self._connection
        self.close()
        parent_end, child_end = Pipe()
        self._connection: Connection = parent_end
        with child_end:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", self._module, str(child_end.fileno())],
                pass_fds=[child_end.fileno(), *self._inherited_fds],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                process_group=0,
            )
        try:
            parent_end.recv_bytes()
        except EOFError:
            self.close()
            raise UnavailableError("The document converter did not start") from None
        return parent_end

    def close(self, *, kill: bool = False) -> int:
        """Waits for the child to exit, and returns its exit status."""
        process = self.process
        self.process = None
        if not process:
            return 0
        self._connection.close()
        if kill:
            process.kill()
        return process.wait()


def serve_parent(handle_requests: Callable[[Connection], None]) -> None:
    """The child's main function."""
    # A core dump would contain the current document.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(EOFError, BrokenPipeError):
        connection = Connection(int(sys.argv[1]))
        connection.send_bytes(b"ready")
        handle_requests(connection)
