"""The exception for a fetch failure that is recorded against its URL."""


class FetchError(Exception):
    """Does not subclass OSError, so that handlers of socket errors do not catch it."""

    def __init__(self, reason: str, detail: str, http_status: int = 0, *, cause: str = "") -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail
        self.http_status = http_status
        # A code from `causes`, or "".
        self.cause = cause
        # Set if the status was 2xx and reading the body failed.
        self.headers: dict[str, str] = {}
