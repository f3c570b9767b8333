"""Fills the disk under an embedded crawl, without filling a real disk."""

import errno
import resource
import subprocess
from contextlib import contextmanager, suppress

from tests.chaos.experiment import ExperimentError

_TMPFS_BYTES = 96 * 1024 * 1024
_FILL_COUNT = 3


class Tmpfs:
    description = "a tmpfs"
    expected_error = "the disk is full"

    def __init__(self, directory):
        self._filler_file = directory / "filler"

    def fill_space(self, _service):
        with self._filler_file.open("ab", buffering=0) as filler:
            try:
                for _ in range(_TMPFS_BYTES // 65536 + 1):
                    filler.write(bytes(65536))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise

    def free_space(self, _service):
        self._filler_file.unlink()


class SizeLimit:
    """For users who cannot mount. RLIMIT_FSIZE stops the crawl from growing any file."""

    description = "a file-size limit"
    expected_error = "a limit on the size of files"

    def fill_space(self, service):
        self._set_limit(service, 1)

    def free_space(self, service):
        self._set_limit(service, resource.getrlimit(resource.RLIMIT_FSIZE)[0])

    def _set_limit(self, service, size):
        list_group = ["pgrep", "-g", str(service.process.pid)]
        hard_limit = resource.getrlimit(resource.RLIMIT_FSIZE)[1]
        for pid in subprocess.run(list_group, capture_output=True).stdout.split():
            with suppress(ProcessLookupError):
                resource.prlimit(int(pid), resource.RLIMIT_FSIZE, (size, hard_limit))


@contextmanager
def create_small_disk(directory, *, may_mount=True):
    directory.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", f"size={_TMPFS_BYTES}", "tmpfs", directory]
    if not may_mount or subprocess.run(mount, capture_output=True).returncode:
        yield SizeLimit()
        return
    try:
        yield Tmpfs(directory)
    finally:
        subprocess.run(["umount", "--lazy", directory], check=True)


def fill_disk_during_crawl(experiment, disk):
    for _ in range(_FILL_COUNT):
        service = experiment.start_process("crawl", "crawl")
        experiment.wait_for_injection_point(
            f"fill the disk ({disk.description}), free it, run `crawl` again"
        )
        service.is_exit_expected = True
        _keep_disk_full(
            experiment,
            disk,
            service,
            "it to exit",
            lambda service=service: service.process.poll() is not None,
        )
        exit_status = experiment.wait_for_exit(service)
        last_line = service.output.splitlines()[-1]
        if exit_status != 1 or disk.expected_error not in last_line:
            raise ExperimentError(f"`crawl` exited with {exit_status}, and printed: {last_line}")
        disk.free_space(service)
        # A new `crawl` issues leases at once, while the old one's requests may still be in flight.
        experiment.wait_until("the sites to be idle", lambda: _is_idle(experiment.web))
    experiment.web.is_slow = False
    service = experiment.start_process("crawl", "crawl")
    exit_status = experiment.wait_for_exit(service)
    if exit_status:
        raise ExperimentError(
            f"`crawl` exited with {exit_status} after space was freed: {service.output[-300:]}"
        )


def _is_idle(web):
    return all(request.ended_at for site in web.sites for request in site.request_log)


def fill_disk_during_serve(experiment, disk):
    service = experiment.start_process("serve", "serve", "--listen", "127.0.0.1:0")
    for _ in range(_FILL_COUNT):
        experiment.wait_for_injection_point(f"fill the disk ({disk.description}), and free it")
        # Enough errors that services fail both while running and again while restarting.
        target_error_count = service.output.count(disk.expected_error) + experiment.random.randint(
            3, 8
        )
        _keep_disk_full(
            experiment,
            disk,
            service,
            "it to wait",
            lambda count=target_error_count: service.output.count(disk.expected_error) >= count,
        )
        disk.free_space(service)


def _keep_disk_full(experiment, disk, service, description, condition):
    """A failing service deletes its temporary files, so the freed space is filled again."""
    experiment.wait_until(description, lambda: disk.fill_space(service) or condition())
