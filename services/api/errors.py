"""The errors that the Client raises. All derive from CrawlsightError."""

from ..admin.confirmation import StaleConfirmationError
from ..common.errors import CrawlsightError, NotFoundError, UnavailableError, UsageError
from ..config.merge import MergeConflictError
from ..reporter.projection.snapshot import NoReportsError, OperatorRequiredError

__all__ = [
    "CrawlsightError",
    "MergeConflictError",
    "NoReportsError",
    "NotFoundError",
    "OperatorRequiredError",
    "StaleConfirmationError",
    "UnavailableError",
    "UsageError",
]
