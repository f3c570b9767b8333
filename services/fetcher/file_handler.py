"""Fetches file:// URLs: reads a file or lists a directory, only under its start URL."""

import errno
import os
import stat
from contextlib import ExitStack
from email.utils import formatdate
from urllib.parse import quote_from_bytes, unquote_to_bytes

import msgspec

from ..common.model import causes
from ..common.model.document import DIRECTORY_CONTENT_TYPE
from ..common.model.events import FetchResponse, FetchTask
from ..common.model.urls import FILE_SCHEME, canonicalize_url
from ..common.policy.crawl_policy import CrawlPolicy
from ..common.store.serialization import compress_blob
from .errors import FetchError
from .transport.context import FetchContext

# Without O_NONBLOCK, opening a named pipe would block until it has a writer.
_OPEN_FLAGS = os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY
_MAX_DIRECTORY_ENTRIES = 1_000_000
_MISSING_FILE_ERRNOS = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG)
_UNESCAPED_PATH_CHARACTERS = "!$&'()*+,;=:@"


class FileHandler:
    def __init__(self, policy: CrawlPolicy) -> None:
        self._policy = policy

    def fetch_url(self, task: FetchTask, context: FetchContext, response: FetchResponse) -> None:
        root_url = self._policy.find_file_root(task.url)
        settings = self._policy.get_crawler(task.crawler).settings
        read_file(task, root_url, settings.max_download_size, response)


def read_file(task: FetchTask, root_url: str, max_bytes: int, response: FetchResponse) -> None:
    """Fills in `response`. Leaves it without a body if the file still matches `task.etag`."""
    with ExitStack() as cleanup:
        try:
            descriptor = _open_path(task.url, root_url, cleanup)
            file_stat = os.fstat(descriptor)
            if stat.S_ISDIR(file_stat.st_mode):
                _list_directory(descriptor, task.url, response)
            elif stat.S_ISREG(file_stat.st_mode) and not task.url.endswith("/"):
                _read_regular_file(descriptor, file_stat, task, max_bytes, response)
            else:
                raise FetchError("deleted", "no longer a regular file or a directory")
        except PermissionError:
            raise FetchError("auth_required", "the crawler's user has no read permission") from None
        except OSError as error:
            if error.errno in _MISSING_FILE_ERRNOS:
                raise FetchError("deleted", "no longer in its directory") from None
            raise FetchError("connection", f"{error.strerror}") from None


def _open_path(url: str, root_url: str, cleanup: ExitStack) -> int:
    """Opens one path segment at a time, so that no symbolic link under `root_url` is followed."""
    relative_path = url[len(root_url.removesuffix("/")) :]
    names = [unquote_to_bytes(name) for name in relative_path.split("/") if name]
    if not root_url or any(name == b".." or b"/" in name or b"\0" in name for name in names):
        raise FetchError("out_of_scope", "the path is outside every start URL's directory")
    try:
        descriptor = os.open(unquote_to_bytes(root_url[len(FILE_SCHEME) - 1 :]), _OPEN_FLAGS)
    except (OSError, ValueError) as error:
        # An unmounted share is an outage. It does not imply that its files were deleted.
        is_denied = isinstance(error, OSError) and error.errno == errno.EACCES
        message = error.strerror if isinstance(error, OSError) else error
        cause = causes.PERMISSION_DENIED if is_denied else ""
        detail = f"{root_url} cannot be opened: {message}"
        raise FetchError("connection", detail, cause=cause) from None
    root_descriptor = descriptor
    cleanup.callback(os.close, root_descriptor)
    try:
        for name in names:
            descriptor = os.open(name, _OPEN_FLAGS | os.O_NOFOLLOW, dir_fd=descriptor)
            cleanup.callback(os.close, descriptor)
    finally:
        if descriptor == root_descriptor and _is_empty_directory(root_descriptor):
            raise FetchError(
                "connection", f"{root_url} is empty; it may be a share that is not mounted"
            )
    return descriptor


def _is_empty_directory(descriptor: int) -> bool:
    if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
        return False
    with os.scandir(descriptor) as entries:
        return next(entries, None) is None


def _list_directory(descriptor: int, url: str, response: FetchResponse) -> None:
    if not url.endswith("/"):
        response.attempt.reason, response.attempt.redirect_to = "redirect", f"{url}/"
        response.attempt.detail = "the path is a directory"
        return
    dates: dict[str, float] = {}
    with os.scandir(descriptor) as entries:
        for entry in entries:
            escaped_name = quote_from_bytes(os.fsencode(entry.name), _UNESCAPED_PATH_CHARACTERS)
            entry_url = canonicalize_url(url + escaped_name)
            if entry_url and entry.is_dir(follow_symlinks=False):
                dates[f"{entry_url}/"] = 0.0
            elif entry_url and entry.is_file(follow_symlinks=False):
                dates[entry_url] = _get_modified_time(entry, descriptor)
            if len(dates) > _MAX_DIRECTORY_ENTRIES:
                raise FetchError(
                    "too_large", f"a directory of over {_MAX_DIRECTORY_ENTRIES:,} entries"
                )
    response.headers = {"content-type": DIRECTORY_CONTENT_TYPE}
    response.body = compress_blob(msgspec.json.encode(dates, order="sorted"))


def _get_modified_time(entry: os.DirEntry[str], directory_descriptor: int) -> float:
    """Returns 0.0 if `entry` was deleted or stat fails, so that the listing still succeeds."""
    try:
        file_stat = entry.stat(follow_symlinks=False)
        if os.access(entry.name, os.R_OK, dir_fd=directory_descriptor):
            return file_stat.st_mtime
        # chmod changes only ctime. With the later date, the next crawl of any kind refetches the
        # unreadable file.
        return max(file_stat.st_mtime, file_stat.st_ctime)
    except OSError:
        return 0.0


def _read_regular_file(
    descriptor: int,
    file_stat: os.stat_result,
    task: FetchTask,
    max_bytes: int,
    response: FetchResponse,
) -> None:
    # A copied file can preserve its mtime and size, but not its ctime.
    etag = f"{file_stat.st_size}-{file_stat.st_mtime_ns}-{file_stat.st_ctime_ns}"
    if etag == task.etag:
        return
    with open(descriptor, "rb", closefd=False) as file:
        body = b"" if file_stat.st_size > max_bytes else file.read(max_bytes + 1)
    size = max(len(body), file_stat.st_size)
    if size > max_bytes:
        raise FetchError("too_large", f"{size} bytes is over max_download_size = {max_bytes}")
    response.headers = {"etag": etag}
    if 0 < file_stat.st_mtime < 2**33:
        response.headers["last-modified"] = formatdate(file_stat.st_mtime, usegmt=True)
    response.body = compress_blob(body)
