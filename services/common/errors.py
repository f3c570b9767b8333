"""Errors that reach the user as a message and an exit status, never as a traceback."""


class CrawlsightError(Exception):
    """The operation failed."""

    exit_status = 1


class UsageError(CrawlsightError):
    """The command line or the configuration is invalid."""

    exit_status = 2


class NotFoundError(CrawlsightError):
    """The document, cached copy or preview does not exist, or may not be disclosed."""


class UnavailableError(CrawlsightError):
    """The broker, the store or the disk failed. The work is replayed, and no URL gets an error."""


class NotInitializedError(UnavailableError):
    """The back end responds, but has no tables or topics yet."""


class FencedError(CrawlsightError):
    """Another frontier has claimed the partition with a later epoch."""


def format_error_message(error: Exception) -> str:
    """Returns the message for an error that ends a process."""
    if isinstance(error, CrawlsightError | OSError):
        return str(error)
    return format_internal_error(error)


def format_internal_error(error: Exception) -> str:
    """Returns one line with the exception and its source location, enough for a bug report."""
    import traceback

    frame = traceback.extract_tb(error.__traceback__)[-1]
    short_path = "/".join(frame.filename.split("/")[-2:])
    return f"internal error: {error!r} at {short_path}:{frame.lineno}"
