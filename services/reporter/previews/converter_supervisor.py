"""Runs each conversion in its own process group, and removes its processes and files afterwards.

The supervisor is a process between the preview worker and the conversions. It parses no file, so
it can always clean up: after a conversion ends or times out, and after the worker gets SIGKILL.
"""

import os
import shutil
import signal
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe, get_context
from multiprocessing.connection import Connection, wait
from pathlib import Path

import msgspec

from ...common.errors import UnavailableError
from ...common.system.child_process import ChildProcess, serve_parent
from .job import ConversionJob, ConversionResult
from .sandbox import become_subreaper

_POLL_INTERVAL_SECONDS = 0.1
_MAX_RESULT_BYTES = 4_000_000
# A lower priority than the crawl's, but not so low that valid files time out on a busy machine.
_NICENESS = 5


class ConverterSupervisor:
    def __init__(self, directory: Path, lock_descriptor: int) -> None:
        """The process inherits the lock, so no other worker starts before it has cleaned up."""
        self._scratch_directory = directory.resolve() / "previews-scratch"
        self._process = ChildProcess(__name__, lock_descriptor)

    def convert_file(
        self,
        body: bytes,
        file_format: str,
        timeout: float,
        memory_limit: int,
        is_cancelled: Callable[[], bool],
    ) -> bytes | str | None:
        """Returns a PNG, or an error message, or None if the conversion was cancelled."""
        job = ConversionJob(str(self._scratch_directory), file_format, timeout, memory_limit)
        shutil.rmtree(self._scratch_directory, ignore_errors=True)
        self._scratch_directory.mkdir(mode=0o700)
        job.input_path.write_bytes(body)
        pipe = self._process.get_connection()
        try:
            pipe.send_bytes(msgspec.msgpack.encode(job))
            while not pipe.poll(_POLL_INTERVAL_SECONDS):
                if is_cancelled():
                    self.close()
                    return None
            result = msgspec.msgpack.decode(pipe.recv_bytes(), type=ConversionResult)
        except EOFError, OSError:
            self.close()
            raise UnavailableError("the converter process exited unexpectedly") from None
        return result.image or result.error_message

    def close(self) -> None:
        self._process.close()
        shutil.rmtree(self._scratch_directory, ignore_errors=True)


def _serve_jobs(worker_pipe: Connection) -> None:
    # Imported here, so that each fork inherits PDFium and the worker never loads it.
    from .conversion import run_conversion

    os.nice(_NICENESS)
    become_subreaper()
    while True:
        job = msgspec.msgpack.decode(worker_pipe.recv_bytes(), type=ConversionJob)
        result_reader, result_writer = Pipe(duplex=False)
        arguments = job, result_writer, worker_pipe
        child = get_context("fork").Process(target=run_conversion, args=arguments)
        child.start()
        result_writer.close()
        assert child.pid
        # The child makes the same call. Whichever is first, the group exists before it is killed.
        with suppress(OSError):
            os.setpgid(child.pid, child.pid)
        try:
            result = _wait_for_result(job, result_reader, worker_pipe)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)
            child.join()
            with suppress(ChildProcessError):
                while True:
                    os.waitpid(-child.pid, 0)
            result_reader.close()
            shutil.rmtree(job.directory, ignore_errors=True)
        worker_pipe.send_bytes(msgspec.msgpack.encode(result))


def _wait_for_result(
    job: ConversionJob, result_reader: Connection, worker_pipe: Connection
) -> ConversionResult:
    ready = wait([result_reader, worker_pipe], job.timeout)
    if worker_pipe in ready:
        raise EOFError  # The worker sends nothing while it waits, so it has closed the pipe.
    if not ready:
        return ConversionResult(error_message=f"took over preview_timeout = {job.timeout:g} s")
    try:
        # Not pickle, because the file may have compromised the child.
        encoded_result = result_reader.recv_bytes(_MAX_RESULT_BYTES)
        return msgspec.msgpack.decode(encoded_result, type=ConversionResult)
    except EOFError, OSError, msgspec.DecodeError:
        message = f"the converter crashed, or {job.memory_limit_message}"
        return ConversionResult(error_message=message)


if __name__ == "__main__":
    serve_parent(_serve_jobs)
