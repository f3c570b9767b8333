"""The outcome of a request for a URL, and the rejection of a URL without a request."""

from typing import Self

from .causes import upgrade_released_detail
from .value import Value


class Rejection(Value, kw_only=True):
    """A reason code, and in `detail` the rule, robots.txt line or error that caused it."""

    reason: str
    detail: str = ""
    # A code from `causes`, or "".
    cause: str = ""

    def __post_init__(self) -> None:
        if self.detail and not self.cause:
            self.cause = upgrade_released_detail(self.reason, self.detail)


class Attempt(Value, kw_only=True):
    """One fetch of a URL. An empty `reason` means that the response was parsed successfully."""

    at: float
    reason: str = ""
    detail: str = ""
    http_status: int = 0
    redirect_to: str = ""
    download_ms: int = 0
    auth_method: str = ""
    # Set only if the body could not be parsed. Otherwise DocumentMetadata has both.
    content_type: str = ""
    size: int = 0
    change: str = ""
    retried: bool = False
    # Set only for a redirect.
    sets_cookie: bool = False
    # A code from `causes`, or "".
    cause: str = ""

    def __post_init__(self) -> None:
        if self.detail and not self.cause:
            self.cause = upgrade_released_detail(self.reason, self.detail)

    @classmethod
    def from_rejection(cls, rejection: Rejection, at: float) -> Self:
        """For a URL that was not requested."""
        return cls(at=at, reason=rejection.reason, detail=rejection.detail, cause=rejection.cause)

    @property
    def is_throttled(self) -> bool:
        """Whether the server asked for a lower request rate."""
        return self.http_status in (429, 503)

    @property
    def is_outage(self) -> bool:
        """Whether the failure may affect the whole host, and not only this URL."""
        is_unreachable = self.reason in ("timeout", "connection", "dns")
        return is_unreachable or self.is_throttled or self.http_status in (502, 504)
